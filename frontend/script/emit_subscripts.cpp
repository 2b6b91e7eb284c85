#include <algorithm>

#include "frontend/script/emitter.h"

namespace rushlight::core {
namespace {

using Kind = Expression::Kind;

/// How many of the tensor's dimensions these indices use up.
int64_t dimensions_taken(std::span<const Expression> indices) {
  return std::ranges::count_if(indices, [](const Expression& index) { return !index.is_none(); });
}

}  // namespace

Emitter::Place Emitter::subscript_place(Var* object, const Expression& index) {
  if (has_kind(object, TypeKind::Tensor)) return tensor_place(object, items_of(index));
  if (index.is(Kind::Slice)) {
    return {[&, object] {
              return has_kind(object, TypeKind::Tuple) ? slice_tuple(object, index)
                                                       : emit_slice(object, index);
            },
            [object](Var* /*value*/) {
              if (!is_never(object)) fail("only a tensor's slices can be assigned to");
            }};
  }
  if (is_never(object)) return {[object] { return object; }, [](Var* /*value*/) {}};
  Var* key = emit(index);
  if (has_kind(object, TypeKind::Class)) {
    return {[=, this] {
              return call_method("__getitem__", {{object, key}});
            },
            [=, this](Var* value) {
              call_method("__setitem__", {{object, key, value}});
            }};
  }
  if (has_kind(object, TypeKind::Tuple)) {
    return {[=, this] { return tuple_item(object, key); },
            [](Var* /*value*/) { fail("a tuple cannot be changed"); }};
  }
  return {[=, this] {
            return call("aten::__getitem__", {object, key});
          },
          [=, this](Var* value) {
            call("aten::_set_item", {object, key, value});
          }};
}

/// Ints, slices and None make a view at once. Tensors and lists are then applied to that view together.
Emitter::Place Emitter::tensor_place(Var* tensor, std::span<const Expression> indices) {
  Var* view = tensor;
  Vars selectors;
  int64_t dim = 0;  // Counts from the end, once an ellipsis has been passed.
  bool from_end = false;
  for (; !indices.empty(); indices = indices.subspan(1)) {
    const Expression& index = indices[0];
    if (index.is(Kind::Ellipsis)) {
      if (std::exchange(from_end, true)) fail("a subscript can have only one '...'");
      dim = -dimensions_taken(indices.subspan(1));
    } else if (index.is_none()) {
      view = call("aten::unsqueeze", {view, constant(from_end ? dim - 1 : dim++)});
    } else if (index.is(Kind::Slice)) {
      view = emit_slice(view, index, constant(dim++));
    } else if (Var* key = emit(index); !has_kind(key, TypeKind::Tensor) && !has_kind(key, TypeKind::List)) {
      if (has_kind(key, TypeKind::Bool)) refuse("a tensor cannot be indexed by a bool");
      view = call("aten::select", {view, constant(from_end ? dim++ : dim), key});
    } else {
      if (from_end) refuse("an index tensor cannot follow '...'; write one ':' for each dimension");
      selectors.resize(dim++, constant({}));
      selectors.push_back(has_kind(key, TypeKind::List) ? call("aten::tensor", {key}) : key);
    }
  }
  const auto as_tensor = [=, this](Var* value) {
    return has_kind(value, TypeKind::Tensor)
               ? value
               : call("aten::tensor", {{value}, {{"dtype", call("prim::dtype", {view})}}});
  };
  if (selectors.empty()) {
    return {[=] { return view; },
            [=, this](Var* value) {
              call("aten::copy_", {view, as_tensor(value)});
            },
            true};
  }
  Var* list = make_list(selectors);
  return {[=, this] {
            return call("aten::index", {view, list});
          },
          [=, this](Var* value) {
            call("aten::index_put_", {view, list, as_tensor(value)});
          }};
}

Var* Emitter::emit_slice(Var* object, const Expression& slice, Var* dim) {
  Vars inputs{object};
  if (dim != nullptr) inputs.push_back(dim);
  inputs.push_back(emit(slice[0]));
  inputs.push_back(emit(slice[1]));
  if (!slice[2].is_none()) inputs.push_back(emit(slice[2]));
  return call("aten::slice", Arguments{inputs});
}

Var* Emitter::slice_tuple(Var* tuple, const Expression& slice) {
  const Vars items = unpack_tuple(tuple);
  const auto count = static_cast<int64_t>(items.size());
  const auto bound = [&](const Expression& expr, int64_t otherwise) {
    if (expr.is_none()) return otherwise;
    const int64_t given = evaluate_constant(expr, globals_).integer();
    return std::clamp<int64_t>(given < 0 ? given + count : given, 0, count);
  };
  if (!slice[2].is_none()) refuse("a tuple's slice cannot have a step");
  const int64_t start = bound(slice[0], 0);
  return make_tuple({items.begin() + start, items.begin() + std::max(start, bound(slice[1], count))});
}

/// Indexes a ModuleList or ModuleDict by a key that only the running program knows.
Var* Emitter::submodule_at(Var* container, Var* key, const TypePtr& interface) {
  const bool by_name = has_kind(key, TypeKind::String);
  Vars items;
  for (const Type::Field& field : container->type->fields) {
    if (!field.type->is_module && !field.type->is(TypeKind::Interface)) continue;
    if (by_name) items.push_back(constant(field.name));
    items.push_back(convert(get_attribute(container, field.name), interface, "the submodule " + field.name));
  }
  Var* modules = by_name ? builder.make(NodeKind::DictConstruct, items, Type::dict(key->type, interface))
                         : builder.make(NodeKind::ListConstruct, items, Type::list(interface));
  return call("aten::__getitem__", {modules, key});
}

}  // namespace rushlight::core
