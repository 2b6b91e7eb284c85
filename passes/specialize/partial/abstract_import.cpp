#include <algorithm>

#include "operators/registry.h"
#include "passes/specialize/partial/abstract_heap.h"
#include "runtime/kernel/lowered_nodes.h"

// The part of AbstractHeap that imports the caller's values.

namespace rushlight::core::partial {
namespace {

using Tag = Value::Tag;

/// Longer containers are only passed along, unless frozen: each item would cost a guard on each call.
constexpr size_t longest_guarded_container = 256;

bool is_frozen_in(const Freeze& freeze, const Epoch* epoch) { return freeze && freeze.epoch.get() == epoch; }

bool is_covered(const Value& real, const Epoch* epoch) {
  if (real.is_tensor()) return is_frozen_in(real.tensor().storage().freeze(), epoch);
  switch (real.tag()) {
    case Tag::List: return is_frozen_in(real.list().freeze, epoch);
    case Tag::Dict: return is_frozen_in(real.dict().freeze, epoch);
    case Tag::Object: return is_frozen_in(real.object().freeze, epoch);
    default: return epoch != nullptr;
  }
}

bool is_plain_key(const Value& key) { return key.is_number() || key.is(Tag::String); }

const Operator& dict_lookup() {
  for (const Operator* op : find_operators("aten::__getitem__")) {
    if (op->schema.parameters[0].type->is(TypeKind::Dict)) return *op;
  }
  throw_internal("dicts have no lookup operator");
}

Value passed_along(Var* var) { return make_unknown(var, {}, false, false); }

}  // namespace

Value AbstractHeap::import(const Value& real, Var* var, Observations seen) {
  const Residual::Scope at_the_top(residual_, 0);
  seen.add(real);
  sizes_.note(real, seen.history);
  if (seen.lengths.keeps_changing()) return passed_along(var);
  // A weight that was read before a cut arrives as an input.
  if (real.is_tensor() && real.tensor().storage().freeze() && !seen.identities.varies()) {
    return import_weight(real.tensor(), var);
  }
  // A list of sizes that has never changed gets one guard as a whole, instead of several for each item.
  const auto is_int = [](const Value& item) { return item.is(Tag::Int); };
  if (real.is(Tag::List) && !seen.values.varies() && !seen.lengths.varies() &&
      (!sizes_.inputs_vary() || seen.history.changed.empty()) &&
      children_of(real).size() <= longest_guarded_container &&
      std::ranges::all_of(children_of(real), is_int)) {
    residual_.guard(var, Fact::equal_to(make_list(real.list().items())));
    return remember_container(real, make_list(real.list().items()), var);
  }
  return import(
      real, var,
      Route{.keeps_changing = seen.values.keeps_changing(),
            .has_steady_weights = real.is(Tag::List) && seen.runs > 1 && !seen.identities.varies()});
}

Value AbstractHeap::import_constant(const Value& real) {
  if (real.is(Tag::Tuple)) {
    Values items;
    for (const Value& item : real.tuple().items()) items.push_back(import_constant(item));
    return make_tuple_value(std::move(items), real.tuple().type());
  }
  if (!real.is_tensor()) return real;
  Value& abstract = abstracts_[real.counted()];
  if (!abstract.is_none()) return abstract;
  const Residual::Scope at_the_top(residual_, 0);
  Var* var = residual_.builder().constant(real, Type::of(TypeKind::Tensor));
  const Freeze& freeze = real.tensor().storage().freeze();
  if (!freeze) return abstract = import(real, var, Route{});
  if (is_frozen_in(freeze, constants_epoch_)) return abstract = import_tensor(real.tensor(), var, true);
  constants_epoch_ = freeze.epoch.get();
  return abstract = import_weight(real.tensor(), var);
}

Value AbstractHeap::import_weight(Tensor& real, Var* var) {
  Fact fact = Fact::outline_of(TensorRef(&real));
  fact.identity = real.storage().freeze().identity;
  fact.offset = real.offset();
  fact.pin_epoch(real.storage().freeze());
  residual_.guard(var, std::move(fact));
  return import_tensor(real, var, true);
}

Value AbstractHeap::import(const Value& real, Var* var, Route route) {
  check_nesting(++route.depth);
  if (!is_covered(real, route.epoch)) route.epoch = nullptr;
  const bool covered = route.epoch != nullptr;
  switch (real.tag()) {
    case Tag::Object: return import_object(real, var, route);
    case Tag::Tuple:
    case Tag::List:
    case Tag::Dict: return import_container(real, var, route);
    case Tag::Tensor:
      if (!covered && route.has_steady_weights && route.depth == 2 && real.is_tensor() &&
          real.tensor().storage().freeze())
        return import_weight(real.tensor(), var);
      if (!covered) {
        Fact fact = Fact::outline_of(real);
        if (real.is_tensor() && sizes_.varies(real.tensor())) fact.size_source = sizes_.next_source();
        residual_.guard(var, std::move(fact));
      }
      return real.is_tensor() ? import_tensor(real.tensor(), var, covered) : real;
    default: break;
  }
  if (covered) return real;
  if (!real.is_number() && !real.is(Tag::String)) {
    residual_.guard(var, Fact::equal_to(real));
    return real;
  }
  residual_.guard(var, Fact::outline_of(real));
  // A list of sizes changes in some places only.
  const bool is_steady = route.depth > 1 && real.is(Tag::Int) && !sizes_.has_changed(real.integer());
  Value abstract =
      make_unknown(residual_.typed(var, type_of(real)), real, true, route.keeps_changing && !is_steady);
  as_unknown(abstract)->is_input = true;
  return abstract;
}

Value AbstractHeap::import_tensor(Tensor& real, Var* var, bool is_weight) {
  var = residual_.typed(var, Type::of(TypeKind::Tensor));
  const auto source = !is_weight && sizes_.varies(real) ? std::optional(sizes_.next_source()) : std::nullopt;
  const SymbolicLayout layout = source ? sizes_.import_layout(real, var) : real.symbolic_layout();
  // Kernels work on the stored elements.
  Node& cast = residual_.builder().add(NodeKind::Cast, {toggled(var, real.flags())}, {Type::tensor(layout)});
  TensorRef known;
  if (is_weight) {
    known = TensorRef::make(real.storage().snapshot(), real.layout(), real.offset());
    cast.payload = std::make_shared<FrozenWeight>(known);
  }
  Value abstract = add_tensor(cast.output(), {std::move(known)}, real.flags());
  Memory& memory = memory_of(abstract.tensor());
  memory.real = TensorRef(&real);
  memory.escaped = var;
  memory.size_source = source;
  stand_ins.expose(*memory.abstract);
  if (on_import) on_import({memory.abstract, memory.real, var});
  return abstract;
}

Vars AbstractHeap::unpack(const Value& real, Var* var) {
  Builder& builder = residual_.builder();
  const TypePtr any = Type::of(TypeKind::Any);
  const std::vector<TypePtr> types(children_of(real).size(), any);
  if (real.is(Tag::List))
    return builder.add(NodeKind::ListUnpack, {residual_.typed(var, Type::list(any))}, types).outputs();
  if (real.is(Tag::Tuple))
    return builder.add(NodeKind::TupleUnpack, {residual_.typed(var, Type::tuple(types))}, types).outputs();
  Var* dict = residual_.typed(var, Type::dict(any, any));
  Vars items;
  for (const Value& key : real.dict().keys()) {
    items.push_back(builder.apply(dict_lookup(), {dict, builder.constant(key)}, {any}).output());
  }
  return items;
}

Value AbstractHeap::import_container(const Value& real, Var* var, Route route) {
  const std::span<const Value> children = children_of(real);
  if (real.is(Tag::Dict) && !std::ranges::all_of(real.dict().keys(), is_plain_key)) return passed_along(var);
  if (route.epoch == nullptr) {
    if (children.size() > longest_guarded_container) return passed_along(var);
    residual_.guard(var, Fact::outline_of(real));
  }
  Values items;
  for (Var* item : unpack(real, var)) items.push_back(import(children[items.size()], item, route));
  Value abstract;
  if (real.is(Tag::Dict)) {
    abstract = Ref<Dict>::make();
    for (size_t index = 0; index < items.size(); ++index)
      abstract.dict().set(real.dict().keys()[index], items[index]);
  } else {
    abstract = real.is(Tag::List) ? make_list(std::move(items))
                                  : make_tuple_value(std::move(items), real.tuple().type());
  }
  return remember_container(real, std::move(abstract), var);
}

Value AbstractHeap::remember_container(const Value& real, Value abstract, Var* var) {
  vars_[abstract.counted()] = {abstract, var};
  if (!real.is(Tag::Tuple)) containers_.push_back({real, abstract, var});
  return abstract;
}

Value AbstractHeap::import_object(const Value& real, Var* var, Route route) {
  const Object& object = real.object();
  if (route.epoch == nullptr) {
    Fact fact = Fact::outline_of(real);
    fact.identity = object.freeze.identity;
    if (object.freeze) fact.pin_epoch(object.freeze);
    residual_.guard(var, std::move(fact));
  }
  // Without an identity, two objects that are one in this call may be two in the next.
  if (const auto known = abstracts_.find(&object); known != abstracts_.end()) return known->second;
  const size_t slots = object.slots().size();
  Value abstract = Ref<Object>::make(object.type(), slots);
  if (object.freeze) abstracts_[&object] = abstract;
  var = residual_.typed(var, object.type());
  vars_[abstract.counted()] = {abstract, var};
  objects_.push_back({real, abstract, var, std::vector<bool>(slots), std::vector<bool>(slots)});
  objects_by_abstract_[abstract.counted()] = &objects_.back();
  return abstract;
}

Value AbstractHeap::get_attribute(const Value& object, size_t slot, const Observations& seen) {
  const auto found = objects_by_abstract_.find(object.counted());
  if (found == objects_by_abstract_.end()) return object.object().get(slot);
  ExternalObject& external = *found->second;
  const Object& real = external.real.object();
  const Value& held = real.get(slot);
  if (!external.loaded[slot]) {
    const Residual::Scope at_the_top(residual_, 0);
    const Type::Field& field = real.type()->fields[slot];
    Node& read = residual_.builder().add(NodeKind::GetAttr, {external.var}, {field.type});
    read.set_attribute("name", field.name).output()->name = field.name;
    const Epoch* epoch = real.is_frozen(slot) ? real.freeze.epoch.get() : nullptr;
    object.object().set(slot, is_covered(held, epoch) ? import(held, read.output(), Route{epoch})
                                                      : import(held, read.output(), seen));
    external.loaded[slot] = true;
    for (const OpenBlock* block : open_blocks_) {
      if (ContainerLog::Entry* entry = block->log.find(object))
        entry->items[slot] = object.object().get(slot);
      block->log.add(object.object().get(slot));
    }
  }
  return object.object().get(slot);
}

void AbstractHeap::set_attribute(const Value& object, size_t slot, Value value) {
  // The attribute keeps its old value if the block does not run.
  if (!open_blocks_.empty()) get_attribute(object, slot, {});
  object.object().set(slot, std::move(value));
  const auto found = objects_by_abstract_.find(object.counted());
  if (found == objects_by_abstract_.end()) return;
  ExternalObject& external = *found->second;
  if (!external.real.object().freeze)
    throw Barrier{"it writes to an object that was made outside the region"};
  if (external.real.object().is_frozen(slot))
    throw Barrier{"it writes to an attribute that was constant so far", Obstacle::FirstWrite};
  external.loaded[slot] = external.written[slot] = true;
}

}  // namespace rushlight::core::partial
