#include <algorithm>

#include "frontend/script/emitter.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

struct Builtin {
  std::string_view name;
  std::string_view op;
  std::string_view op_for_tensors{};
};

constexpr Builtin builtins[] = {{"print", "prim::Print"},
                                {"int", "aten::Int"},
                                {"float", "aten::Float"},
                                {"str", "aten::str"},
                                {"sorted", "aten::sorted"},
                                {"round", "aten::round"},
                                {"divmod", "aten::divmod"},
                                {"pow", "aten::pow"},
                                {"sum", "aten::sum"},
                                {"any", "aten::any"},
                                {"all", "aten::all"},
                                {"hash", "aten::hash"},
                                {"ord", "aten::ord"},
                                {"chr", "aten::chr"},
                                {"bin", "aten::bin"},
                                {"hex", "aten::hex"},
                                {"oct", "aten::oct"},
                                {"dict", "aten::dict"},
                                {"id", "prim::id"},
                                {"complex", "aten::Complex"},
                                {"abs", "prim::abs", "aten::abs"},
                                {"min", "prim::min", "aten::min"},
                                {"max", "prim::max", "aten::max"}};

/// How `prim::tolist` numbers the types of elements.
constexpr TypeKind tolist_elements[] = {TypeKind::Int, TypeKind::Float, TypeKind::Bool, TypeKind::Complex};

}  // namespace

/// The calls whose arguments are not all values. Null for any other.
Var* Emitter::call_special_form(std::string_view path, std::span<const Expression> arguments) {
  const auto is_form = [&](std::string_view name, size_t count) {
    if (path != name) return false;
    if (arguments.size() != count) fail("{} takes {} arguments here, not {}", name, count, arguments.size());
    return true;
  };
  if (is_form("annotate", 2) || is_form("torch.jit.annotate", 2)) {
    const TypePtr type = evaluate_type(arguments[0], globals_);
    Var* value = cast(emit_as(arguments[1], type, "the annotated value"), type);
    // Name the literal to fix its type. An unnamed one would still adapt to wherever it is used.
    if (is_fresh_literal(*value)) value->name = "items";
    return value;
  }
  if (is_form("unchecked_cast", 2)) return cast(emit(arguments[1]), evaluate_type(arguments[0], globals_));
  if (is_form("uninitialized", 1)) return uninitialized(evaluate_type(arguments[0], globals_));
  if (is_form("getattr", 2))
    return get_attribute(emit(arguments[0]), evaluate_constant(arguments[1], globals_).string());
  if (is_form("hasattr", 2)) {
    const TypePtr type = emit(arguments[0])->type;
    const Value name = evaluate_constant(arguments[1], globals_);
    return constant(type->find_field(name.string()) || type->find_method(name.string()) != nullptr);
  }
  if (split_path(path).second == "hints_wrapper") return call_hints_wrapper(arguments);
  if (is_form("torch.jit.is_scripting", 0)) return constant(true);
  if (is_form("torch.jit.is_tracing", 0)) return constant(false);
  if (path == "list" && arguments.empty()) return make_list({});
  if (is_form("list", 1)) return collect(arguments[0]);
  if (is_form("fork", 1) || is_form("awaitable", 1)) return emit(arguments[0]);
  if (path == "torch.jit.fork" && !arguments.empty()) return call_expr(arguments[0], arguments.subspan(1));
  return nullptr;
}

Var* Emitter::call_builtin(std::string_view name, const Arguments& arguments) {
  const Vars& inputs = arguments.positional;
  if (inputs.size() == 1 && arguments.named.empty()) {
    Var* value = inputs[0];
    if (name == "len") return emit_length(value);
    if (name == "sorted") return call_torch(name, arguments);
    if (name == "bool") return truth_of(value);
    if (name == to_string(*value->type) && value->type->name.empty()) return value;
    if (name == "float" && has_kind(value, TypeKind::Int))
      return convert(value, Type::of(TypeKind::Float), name);
  }
  if ((name == "min" || name == "max") && inputs.size() > 2) {
    Var* extreme = inputs[0];
    for (Var* other : std::span(inputs).subspan(1)) extreme = call_builtin(name, {{extreme, other}});
    return extreme;
  }
  if (const auto* builtin = std::ranges::find(builtins, name, &Builtin::name);
      builtin != std::end(builtins)) {
    const bool on_tensor =
        !inputs.empty() && has_kind(inputs[0], TypeKind::Tensor) && !builtin->op_for_tensors.empty();
    return call(on_tensor ? builtin->op_for_tensors : builtin->op, arguments);
  }
  if (globals_.dialect == Dialect::Archive) return missing(std::string(name), inputs);
  if (globals_.dialect == Dialect::Typed) fail("there is no function '{}'", name);
  const std::string internal = fmt::format("rl::{}", name);
  return find_operators(internal).empty() ? call_torch(name, arguments) : call(internal, arguments);
}

Var* Emitter::emit_length(Var* value) {
  if (has_kind(value, TypeKind::Tuple)) return constant(value->type->parts.size());
  if (has_kind(value, TypeKind::Class)) return call_method("__len__", {{value}});
  return call("aten::len", {value});
}

/// Emits a stable insertion sort by `__lt__`. An operator cannot do this, because it cannot call methods.
Var* Emitter::sorted_objects(Var* list, Var* reverse) {
  Var* sorted = builder.make(NodeKind::ListConstruct, {}, list->type);
  sorted->name = "sorted";
  for_each(iterate(list), [&](Var* item) {
    Var* passes = builder.make(NodeKind::ListConstruct, {}, Type::list(Type::of(TypeKind::Bool)));
    passes->name = "passes";
    for_each(iterate(sorted), [&](Var* other) {
      Var* goes_first = choose(
          {reverse}, [&] { return emit_binary("<", other, item); },
          [&] { return emit_binary("<", item, other); });
      call("aten::append", {passes, goes_first});
    });
    call("aten::insert",
         {sorted, call("aten::sub", {emit_length(sorted), call("aten::sum", {passes})}), item});
  });
  return sorted;
}

Var* Emitter::emit_tolist(Var* tensor, const TypePtr& type) {
  int depth = 0;
  const Type* element = type.get();
  for (; element->is(TypeKind::List); element = element->parts[0].get()) ++depth;
  const auto* found = std::ranges::find(tolist_elements, element->kind);
  if (found == std::end(tolist_elements))
    fail("tolist() gives numbers or bools, not {}", to_string(*element));
  return cast(call("prim::tolist", {tensor, constant(depth), constant(found - tolist_elements)}), type);
}

}  // namespace rushlight::core
