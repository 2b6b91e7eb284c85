

#include <algorithm>

#include "frontend/script/emitter.h"
#include "frontend/script/upgraders.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

using Kind = Expression::Kind;

/// Python's modules whose functions are `aten` operators, with the prefix of their names there.
constexpr std::pair<std::string_view, std::string_view> operator_modules[] = {{"torch", ""},
                                                                              {"math", ""},
                                                                              {"cmath", ""},
                                                                              {"torch.nn.functional", ""},
                                                                              {"F", ""},
                                                                              {"torch.jit", ""},
                                                                              {"torch.autograd", ""},
                                                                              {"torch._C._nn", ""},
                                                                              {"torch.linalg", "linalg_"},
                                                                              {"torch.fft", "fft_"},
                                                                              {"torch.special", "special_"}};

/// Reads `x.long()` and old archives' `torch._cast_Long(x)`.
std::optional<DType> dtype_of_cast(std::string_view name) {
  for (const DType dtype : all_dtypes) {
    std::string spelling(ir_name_of(dtype));
    if (name == "_cast_" + spelling) return dtype;
    for (char& letter : spelling) letter = static_cast<char>(letter >= 'A' ? letter | 0x20 : letter);
    if (name == spelling) return dtype;
  }
  return std::nullopt;
}

bool names_a_dtype(const Expression& expr) {
  return expr.is(Kind::Attribute) && (expr.text == "dtype" || dotted_name(expr[0]) == "torch");
}

/// These only copy or choose among the elements of their first argument. So they work on a quantized tensor's
/// integers, and need no form of their own. Views need not even be listed, since they keep a tensor's flags.
constexpr std::string_view selecting_operators[] = {"__upsample_nearest",
                                                    "_upsample_nearest_exact1d",
                                                    "_upsample_nearest_exact2d",
                                                    "_upsample_nearest_exact3d",
                                                    "amax",
                                                    "amin",
                                                    "channel_shuffle",
                                                    "clone",
                                                    "contiguous",
                                                    "flatten",
                                                    "flip",
                                                    "gather",
                                                    "index",
                                                    "index_select",
                                                    "masked_select",
                                                    "max",
                                                    "max_pool1d",
                                                    "max_pool2d",
                                                    "max_pool3d",
                                                    "min",
                                                    "pixel_shuffle",
                                                    "pixel_unshuffle",
                                                    "reflection_pad1d",
                                                    "reflection_pad2d",
                                                    "reflection_pad3d",
                                                    "repeat",
                                                    "repeat_interleave",
                                                    "replication_pad1d",
                                                    "replication_pad2d",
                                                    "replication_pad3d",
                                                    "reshape",
                                                    "reshape_as",
                                                    "roll",
                                                    "sort",
                                                    "tile",
                                                    "topk",
                                                    "upsample_nearest1d",
                                                    "upsample_nearest2d",
                                                    "upsample_nearest3d"};

bool has_form_for(const std::string& name, const Arguments& arguments) {
  return std::ranges::any_of(find_operators(name), [&](const Operator* op) {
    const std::optional<Match> match = match_schema(op->schema, arguments);
    return match && match->cost < FromTensor;
  });
}

}  // namespace

std::string Emitter::callee_path(const Expression& expr) {
  return expr.is(Kind::Call) ? global_path(expr[0]) : "";
}

Arguments Emitter::emit_arguments(std::span<const Expression> exprs, Vars leading) {
  Arguments arguments{std::move(leading)};
  for (const Expression& expr : exprs) {
    if (expr.is(Kind::Keyword)) {
      arguments.named.emplace_back(expr.text, emit(expr[0]));
    } else {
      for (Var* var : emit_all({&expr, 1})) arguments.positional.push_back(var);
    }
  }
  return arguments;
}

Var* Emitter::call_expr(const Expression& callee, std::span<const Expression> arguments) {
  if (const std::string path = global_path(callee); !path.empty()) {
    if (Var* value = call_path(path, arguments)) return value;
  }
  if (callee.is(Kind::Attribute)) return call_on(emit(callee[0]), callee.text, arguments);
  if (const Function* function = callee.is(Kind::Name) ? locals_.find(callee.text).function : nullptr) {
    return call(*function, emit_arguments(arguments));
  }
  Var* object = emit(callee);
  return call_method(object->type->find_method("forward") != nullptr ? "forward" : "__call__",
                     emit_arguments(arguments, {object}));
}

/// Null where the path names no function, as with a method of a constant.
Var* Emitter::call_path(const std::string& path, std::span<const Expression> arguments) {
  if (const Function* function = globals_.find_function(path))
    return call(*function, emit_arguments(arguments));
  if (const TypePtr type = globals_.find_class(path)) return construct(type, emit_arguments(arguments));
  if (Var* value = call_special_form(path, arguments)) return value;
  const auto [owner, name] = split_path(path);
  if (owner.empty()) return call_builtin(name, emit_arguments(arguments));
  for (const auto& [module, prefix] : operator_modules) {
    if (owner == module) return call_torch(fmt::format("{}{}", prefix, name), emit_arguments(arguments));
  }
  if (const auto [root, space] = split_path(owner); root == "ops" || root == "torch.ops") {
    if (space == "aten") return call_torch(name, emit_arguments(arguments));
    if (space == "rl" && globals_.dialect != Dialect::Library) return missing(path);
    if (space == "prim" && (name == "unchecked_unwrap_optional" || name.starts_with("awaitable_")))
      return call_torch(name, emit_arguments(arguments));
    Var* value = call(fmt::format("{}::{}", space, name), emit_arguments(arguments));
    has_raised_ |= space == "prim" && name == "RaiseException";
    return value;
  }
  if (const TypePtr type = globals_.find_class(owner); type && type->is(TypeKind::Class)) {
    if (name == "__new__") return builder.make(NodeKind::CreateObject, {}, type);
  }
  if (path.starts_with("__torch__.")) fail("the archive lacks the function {}", path);
  return path.starts_with("torch.") ? missing(path, emit_arguments(arguments).positional) : nullptr;
}

Var* Emitter::call_on(Var* object, const std::string& name, std::span<const Expression> arguments) {
  const Type& type = *object->type;
  if (type.is(TypeKind::Class) && type.find_field(name)) {
    return call_method("forward", emit_arguments(arguments, {get_attribute(object, name)}));
  }
  Arguments given = emit_arguments(arguments, {object});
  if (type.is(TypeKind::Class) || type.is(TypeKind::Interface)) return call_method(name, given);
  if (name == "unpack" && type.name.starts_with(native_class_prefix)) return call("rl::unpack_native", given);
  // Any other method of a missing operator's result is looked up as a tensor's, so that it is listed too.
  if (is_never(object) && (globals_.dialect == Dialect::Archive || name == "tolist" || dtype_of_cast(name)))
    return object;
  if (name == "tolist")
    fail("tolist() needs the type of its result, as in `items: List[float] = x.tolist()`");
  // A dtype is an int too, so only its spelling tells `x.view(6)` from `x.view(torch.float32)`.
  if (name == "view" && given.positional.size() == 2 && has_kind(given.positional[1], TypeKind::Int) &&
      !names_a_dtype(arguments[0])) {
    given.positional[1] = make_list({given.positional[1]});
  }
  return call_torch(name, std::move(given));
}

/// Calls `torch.name`, which is `aten::name` but for the few cases here.
Var* Emitter::call_torch(std::string_view name, Arguments arguments) {
  Vars& inputs = arguments.positional;
  if (inputs.empty()) return call(fmt::format("aten::{}", name), arguments);
  if (name == "wait" || name == "awaitable_wait" || name == "awaitable_nowait") return inputs[0];
  if (name == "unchecked_unwrap_optional") return cast(inputs[0], without_none(inputs[0]->type));
  if ((name == "eq" || name == "ne") && inputs.size() == 2 && has_kind(inputs[0], TypeKind::Enum) &&
      has_kind(inputs[1], TypeKind::Enum)) {
    if (inputs[0]->type != inputs[1]->type) return constant(name == "ne");
    for (Var*& input : inputs) input = get_attribute(input, "value");
  }
  if ((name == "sort" || name == "sorted") && has_kind(inputs[0], TypeKind::List) &&
      inputs[0]->type->parts[0]->is(TypeKind::Class)) {
    Var* reverse = inputs.size() > 1         ? inputs[1]
                   : arguments.named.empty() ? false_
                                             : arguments.named[0].second;
    Var* sorted = sorted_objects(inputs[0], truth_of(reverse));
    if (name == "sorted") return sorted;
    call("aten::clear", {inputs[0]});
    return call("aten::extend", {inputs[0], sorted});
  }
  if (has_kind(inputs[0], TypeKind::Tensor)) {
    if (const std::optional<DType> dtype = dtype_of_cast(name)) {
      return call("aten::to", {inputs[0], constant(static_cast<int>(*dtype))});
    }
  }
  if (globals_.dialect == Dialect::Archive) {
    if (const std::string_view old = find_upgrader(name, globals_.version, arguments); !old.empty())
      return call(old, arguments);
  }
  return call_for_any_encoding(name, arguments);
}

/// Chooses among an operator's forms for plain, quantized and sparse tensors, which have one static type.
/// The operator library declares the latter two as `rl::quantized_NAME` and `rl::sparse_NAME`.
Var* Emitter::call_for_any_encoding(std::string_view name, const Arguments& arguments) {
  const std::string plain_name = fmt::format("aten::{}", name);
  const auto plain = [&] { return call(plain_name, arguments); };
  const Vars& inputs = arguments.positional;
  if (!globals_.may_quantize && !globals_.may_be_sparse) return plain();
  Vars tensors = inputs;
  std::erase_if(tensors, [](const Var* var) {
    return !has_kind(var, TypeKind::Tensor) &&
           !(has_kind(var, TypeKind::List) && var->type->parts[0]->is(TypeKind::Tensor));
  });
  if (tensors.empty() || std::ranges::any_of(inputs, is_never) || !has_form_for(plain_name, arguments))
    return plain();

  const auto on_integers = [&] {
    Arguments stored = arguments;
    stored.positional[0] = call("rl::integers_of", {inputs[0]});
    Var* result = call(plain_name, stored);
    if (!has_kind(result, TypeKind::Tuple)) return call("rl::quantized_like", {result, inputs[0]});
    Vars results = unpack_tuple(result);
    results[0] = call("rl::quantized_like", {results[0], inputs[0]});
    return make_tuple(results);
  };
  const auto unless_encoded = [&](std::string_view encoding, const Producer& otherwise) {
    const std::string special = fmt::format("rl::{}_{}", encoding, name);
    if (!has_form_for(special, arguments)) return otherwise();
    return choose(
        {call(fmt::format("rl::any_{}", encoding), Arguments{tensors})},
        [&] { return call(special, arguments); }, otherwise);
  };
  const auto plain_or_quantized = [&] {
    if (!globals_.may_quantize) return plain();
    if (has_kind(inputs[0], TypeKind::Tensor) && std::ranges::count(selecting_operators, name) > 0)
      return choose({call("prim::is_quantized", {inputs[0]})}, on_integers, plain);
    return unless_encoded("quantized", plain);
  };
  return globals_.may_be_sparse ? unless_encoded("sparse", plain_or_quantized) : plain_or_quantized();
}

Var* Emitter::construct(const TypePtr& type, Arguments arguments) {
  if (type->is(TypeKind::Tuple)) {
    Schema schema{.name = type->name, .parameters = {}, .results = {type}};
    for (const Type::Field& field : type->fields) schema.parameters.push_back({field.name, field.type});
    for (const auto& [name, value] : type->constants)
      schema.parameters[*type->find_field(name)].default_value = value;
    return builder.make(NodeKind::TupleConstruct, arrange(schema, arguments), type);
  }
  if (!type->is(TypeKind::Class) || type->is_module) fail("script cannot make a new {}", type->name);
  Var* object = builder.make(NodeKind::CreateObject, {}, type);
  arguments.positional.insert(arguments.positional.begin(), object);
  call_method("__init__", arguments);
  return object;
}

}  // namespace rushlight::core
