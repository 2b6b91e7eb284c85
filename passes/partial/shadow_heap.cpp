#include "passes/partial/shadow_heap.h"

#include "runtime/ops/copy.h"
#include "runtime/ops/registry.h"

namespace rushlight::core::partial {

using Tag = Value::Tag;

ShadowHeap::Memory& ShadowHeap::memory_of(const Tensor& shadow) const {
  return *memories_by_storage_.at(&shadow.storage());
}

bool ShadowHeap::is_external(const Value& shadow) const {
  return shadow.is_tensor() ? static_cast<bool>(memory_of(shadow.tensor()).real)
                            : vars_.contains(shadow.counted());
}

Value ShadowHeap::add_tensor(Var* var, TensorRef known) {
  const TensorRef shadow = Tensor::meta(var->layout());
  memories_by_storage_[&shadow->storage()] = &memories_.emplace_back(Memory{shadow, var, std::move(known)});
  return shadow;
}

TensorRef ShadowHeap::known_elements(const Tensor& shadow) const {
  const Memory& memory = memory_of(shadow);
  // A trial cannot tell whether a part depends on a size, if the elements in two places happen to be equal.
  if (!memory.known || (trial_ != nullptr && !memory.is_whole(shadow))) return {};
  return memory.known->view(shadow.sizes(), shadow.strides(), shadow.offset() - memory.shadow->offset());
}

void ShadowHeap::note_write(const Tensor& shadow, const TensorRef& known, const Node* writer) {
  Memory& memory = memory_of(shadow);
  if (memory.real && !memory.real->storage().is_plainly_writable()) {
    throw Barrier{"it writes to a tensor that was constant so far, or is read-only",
                  memory.real->storage().freeze() ? Obstacle::FirstWrite : Obstacle::Passing};
  }
  if (shadow.layout().may_overlap_itself() || memory.shadow->layout().may_overlap_itself()) {
    throw Barrier{"it writes to a tensor whose elements may share memory"};
  }
  if (memory.is_assumed) throw Barrier{"it writes to a tensor whose elements a pass has assumed"};
  if (memory.first_writer == nullptr) memory.first_writer = writer;
  if (known && known_elements(shadow)) {
    copy_elements(*known_elements(shadow), *known);
  } else {
    memory.known = {};
  }
}

void ShadowHeap::assume_elements(const Tensor& shadow, const Tensor& expected) {
  Memory& memory = memory_of(shadow);
  const Layout& layout = shadow.layout();
  if (!memory.real || memory.known || memory.first_writer != nullptr || !memory.is_whole(shadow) ||
      !layout.is_dense() || layout != memory.real->layout() || layout.sizes != expected.sizes() ||
      layout.dtype != expected.dtype())
    return;
  const TensorRef elements = Tensor::empty(layout);
  copy_elements(*elements, expected);
  elements->storage().set_freeze({});
  Builder& builder = residual_.builder();
  Var* constant = builder.constant(elements, memory.base->type);
  const Operator& same = the_operator("rl::has_bits_of");
  residual_.guard(builder.apply(same, {memory.base, constant}, same.schema.results).output(),
                  Fact::equal_to(true));
  memory.base = constant;
  memory.is_assumed = true;
}

Var* ShadowHeap::view_of(const Tensor& shadow, NodeKind kind, Var* base) {
  Node& view = residual_.builder().add(kind, {base}, {Type::tensor(shadow.layout())});
  return view.set_attribute("offset", shadow.offset() - memory_of(shadow).shadow->offset()).output();
}

Var* ShadowHeap::rebuild(const Value& shadow, Var* (ShadowHeap::*item)(const Value&, int), int depth) {
  check_nesting(depth);
  Builder& builder = residual_.builder();
  if (const Unknown* unknown = as_unknown(shadow)) return unknown->var;
  if (shadow.is(Tag::Object)) throw Barrier{"it passes an object to an operator"};
  if (!shadow.is(Tag::Tuple) && !shadow.is(Tag::List) && !shadow.is(Tag::Dict))
    return builder.constant(residual_.concrete(shadow));
  Vars inputs;
  std::vector<TypePtr> types;
  for (const Value& child : children_of(shadow)) {
    if (shadow.is(Tag::Dict)) inputs.push_back((this->*item)(shadow.dict().keys()[types.size()], depth + 1));
    types.push_back(inputs.emplace_back((this->*item)(child, depth + 1))->type);
  }
  const TypePtr any = Type::of(TypeKind::Any);
  if (shadow.is(Tag::Dict)) return builder.make(NodeKind::DictConstruct, inputs, Type::dict(any, any));
  if (shadow.is(Tag::List)) return builder.make(NodeKind::ListConstruct, inputs, Type::list(any));
  const TypePtr& named = shadow.tuple().type();
  if (named && named->is(TypeKind::Enum)) return builder.constant(residual_.deeply_concrete(shadow), named);
  for (size_t index = 0; named && index < std::min(inputs.size(), named->parts.size()); ++index) {
    inputs[index] = residual_.typed(inputs[index], named->parts[index]);
  }
  return builder.make(NodeKind::TupleConstruct, inputs, named ? named : Type::tuple(types));
}

Var* ShadowHeap::operand(const Value& shadow, int depth) {
  if (!shadow.is_tensor()) return rebuild(shadow, &ShadowHeap::operand, depth);
  const Tensor& tensor = shadow.tensor();
  const Memory& memory = memory_of(tensor);
  return memory.is_whole(tensor) ? memory.base : view_of(tensor, NodeKind::View, memory.base);
}

Var* ShadowHeap::escape(const Value& shadow, int depth) {
  if (const auto known = vars_.find(shadow.counted()); known != vars_.end()) return known->second.second;
  Builder& builder = residual_.builder();
  const auto remember = [&](Var* var) {
    if (shadow.counted() != nullptr) vars_[shadow.counted()] = {shadow, var};
    return var;
  };
  if (shadow.is_tensor()) {
    Memory& memory = memory_of(shadow.tensor());
    if (memory.escaped == nullptr)
      memory.escaped = builder.make(NodeKind::Own, {memory.base}, memory.base->type);
    escaped_tensors_.emplace_back(&shadow.tensor());
    const bool is_base = shadow.counted() == memory.shadow.get();
    return remember(is_base ? memory.escaped : view_of(shadow.tensor(), NodeKind::Alias, memory.escaped));
  }
  if (!shadow.is(Tag::Object)) return remember(rebuild(shadow, &ShadowHeap::escape, depth));
  check_nesting(depth);
  const Object& object = shadow.object();
  Var* var = remember(builder.make(NodeKind::CreateObject, {}, object.type()));
  for (size_t slot = 0; slot < object.slots().size(); ++slot) {
    const Type::Field& field = object.type()->fields[slot];
    Var* value = residual_.typed(escape(object.get(slot), depth + 1), field.type);
    builder.add(NodeKind::SetAttr, {var, value}).set_attribute("name", field.name);
  }
  return var;
}

const Node* ShadowHeap::find_overlapping_write() const {
  for (const Memory& written : memories_) {
    if (!written.real || written.first_writer == nullptr) continue;
    for (const Memory& other : memories_) {
      if (&other != &written && other.real && other.real->may_overlap(*written.real))
        return written.first_writer;
    }
  }
  return nullptr;
}

void ShadowHeap::commit() {
  auto guards = std::make_shared<Guards>();
  Vars tensors;
  for (const Memory& memory : memories_) {
    if (!memory.real || memory.known) continue;
    if (memory.first_writer != nullptr) guards->written.push_back(tensors.size());
    guards->facts.push_back(outline_of(memory.real));
    tensors.push_back(memory.escaped);
  }
  if (!guards->written.empty()) residual_.builder().add(NodeKind::Guard, tensors).payload = std::move(guards);
  write_attributes();
}

void ShadowHeap::write_attributes_early() {
  for (const ExternalObject& object : objects_) {
    for (size_t slot = 0; slot < object.written.size(); ++slot) {
      const Value& held = object.shadow.object().get(slot);
      // Once it has escaped, the region could no longer change it.
      if (object.written[slot] && held.counted() != nullptr && !held.is(Tag::Unknown) &&
          !held.is(Tag::String))
        throw Barrier{"a tensor or container has been stored in an attribute before it"};
    }
  }
  write_attributes();
}

void ShadowHeap::write_attributes() {
  Builder& builder = residual_.builder();
  for (ExternalObject& object : objects_) {
    for (size_t slot = 0; slot < object.written.size(); ++slot) {
      if (!object.written[slot]) continue;
      object.written[slot] = false;
      const Type::Field& field = object.shadow.object().type()->fields[slot];
      Var* value = residual_.typed(escape(object.shadow.object().get(slot)), field.type);
      builder.add(NodeKind::SetAttr, {object.var, value}).set_attribute("name", field.name);
    }
  }
}

}  // namespace rushlight::core::partial
