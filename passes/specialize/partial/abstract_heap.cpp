#include "passes/specialize/partial/abstract_heap.h"

#include "operators/elementwise/copy.h"
#include "operators/registry.h"
#include "runtime/kernel/lowered_nodes.h"
#include "runtime/value/state.h"

namespace rushlight::core::partial {

using Tag = Value::Tag;

AbstractHeap::Memory& AbstractHeap::memory_of(const Tensor& abstract) const {
  return *memories_by_storage_.at(&abstract.storage());
}

AbstractHeap::OpenBlock::OpenBlock(AbstractHeap& heap, Block& block, ContainerLog& given)
    : log(given), heap_(heap), scope_(heap.residual_, block) {
  heap.open_blocks_.push_back(this);
}

AbstractHeap::OpenBlock::~OpenBlock() { heap_.open_blocks_.pop_back(); }

int AbstractHeap::depth_of_view(const Tensor& abstract) const {
  const auto found = views_in_blocks_.find(&abstract);
  return found != views_in_blocks_.end() ? found->second.second : depth_of(abstract);
}

void AbstractHeap::note_view(const Value& view) {
  if (!open_blocks_.empty()) views_in_blocks_.try_emplace(view.counted(), view, residual_.depth());
}

bool AbstractHeap::is_external(const Value& abstract) const {
  return abstract.is_tensor() ? static_cast<bool>(memory_of(abstract.tensor()).real)
                              : vars_.contains(abstract.counted());
}

std::optional<AbstractHeap::Import> AbstractHeap::import_of(const Tensor& abstract) const {
  const Memory& memory = memory_of(abstract);
  if (!memory.real || memory.abstract.get() != &abstract) return std::nullopt;
  return Import{memory.abstract, memory.real, memory.escaped};
}

void AbstractHeap::visit_attributes(const std::function<void(Tensor&)>& visit) const {
  for (const ExternalObject& object : objects_) visit_tensors(object.abstract, visit);
}

Var* AbstractHeap::toggled(Var* tensor, ViewFlags flags) {
  if (flags == ViewFlags::None) return tensor;
  Builder& builder = residual_.builder();
  const Operator& op = the_operator("rl::toggled");
  return builder.apply(op, {tensor, builder.constant(static_cast<int64_t>(flags))}, op.schema.results)
      .output();
}

Value AbstractHeap::add_tensor(Var* var, Contents known, ViewFlags flags) {
  const TensorRef abstract = Tensor::meta(var->layout(), flags);
  memories_by_storage_[&abstract->storage()] =
      &memories_.emplace_back(Memory{memories_.size(), abstract, var, std::move(known)});
  return abstract;
}

AbstractHeap::Contents AbstractHeap::contents_of(const Tensor& abstract) const {
  const Memory& memory = memory_of(abstract);
  if (abstract.has_flags() || abstract.is_symbolic()) return {};
  // A later node of the loop may write to it.
  if (!memory.real && !stand_ins.open_loops.empty() && depth_of(abstract) < stand_ins.open_loops.back().depth)
    return {};
  Contents contents{{}, memory.known.is_sample, abstract.numel() == 1 ? memory.known.formula : std::nullopt};
  if (memory.known.elements)
    contents.elements = memory.known.elements->view(abstract.sizes(), abstract.strides(),
                                                    abstract.offset() - memory.abstract->offset());
  return contents;
}

void AbstractHeap::note_write(const Tensor& abstract, const Contents& known, const Node* writer) {
  Memory& memory = memory_of(abstract);
  if (memory.real && !memory.real->storage().is_plainly_writable()) {
    throw Barrier{"it writes to a tensor that was constant so far, or is read-only",
                  memory.real->storage().freeze() ? Obstacle::FirstWrite : Obstacle::Passing};
  }
  if (abstract.symbolic_layout().may_overlap_itself() ||
      memory.abstract->symbolic_layout().may_overlap_itself()) {
    throw Barrier{"it writes to a tensor whose elements may share memory"};
  }
  if (memory.is_assumed) throw Barrier{"it writes to a tensor whose elements a pass has assumed"};
  stand_ins.note_write(abstract);
  if (memory.first_writer == nullptr) memory.first_writer = writer;
  const std::span<OpenBlock* const> within = std::span(open_blocks_).subspan(depth_of(abstract));
  for (OpenBlock* block : within) {
    if (std::ranges::count(block->written, memory.abstract.get(), &TensorRef::get) == 0)
      block->written.push_back(memory.abstract);
  }
  if (!within.empty()) {
    memory.known = {};
    return;
  }
  const TensorRef target = known.elements ? contents_of(abstract).elements : TensorRef();
  if (target) copy_elements(*target, *known.elements);
  const bool is_one_int = abstract.dtype() == DType::I64 &&
                          memory.abstract->symbolic_layout().numel().is(1) &&
                          abstract.symbolic_layout().numel().is(1);
  memory.known = {target ? memory.known.elements : TensorRef(), memory.known.is_sample || known.is_sample,
                  is_one_int ? known.formula : std::nullopt};
}

void AbstractHeap::assume_elements(const Tensor& abstract, const Tensor& expected) {
  Memory& memory = memory_of(abstract);
  if (abstract.is_symbolic()) return;
  const Layout& layout = abstract.layout();
  if (!memory.real || memory.known.elements || memory.first_writer != nullptr || !memory.is_whole(abstract) ||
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

Var* AbstractHeap::view_of(const Tensor& abstract, NodeKind kind, Var* base) {
  const auto window =
      std::make_shared<Window>(abstract.symbolic_layout(),
                               abstract.symbolic_offset() - memory_of(abstract).abstract->symbolic_offset());
  Node& view = residual_.builder().add(kind, {base}, {Type::tensor(window->layout)});
  view.payload = window;
  return view.output();
}

Var* AbstractHeap::rebuild(const Value& abstract, Var* (AbstractHeap::*item)(const Value&, int), int depth) {
  check_nesting(depth);
  Builder& builder = residual_.builder();
  if (const Unknown* unknown = as_unknown(abstract); unknown != nullptr && !unknown->condition) {
    if (unknown->run) throw Barrier{"it passes a long list to an operator"};
    return unknown->is_uninitialized ? builder.constant({}) : unknown->var;
  }
  if (const Unknown* unknown = as_unknown(abstract); unknown != nullptr && unknown->varies_within_call())
    return sizes_.var_of(*unknown->condition);
  if (abstract.is(Tag::Size)) return sizes_.var_of(abstract.size());
  if (abstract.is(Tag::Object)) throw Barrier{"it passes an object to an operator"};
  if (!abstract.is(Tag::Tuple) && !abstract.is(Tag::List) && !abstract.is(Tag::Dict))
    return builder.constant(residual_.concrete(abstract));
  Vars inputs;
  std::vector<TypePtr> types;
  for (const Value& child : children_of(abstract)) {
    if (abstract.is(Tag::Dict))
      inputs.push_back((this->*item)(abstract.dict().keys()[types.size()], depth + 1));
    types.push_back(inputs.emplace_back((this->*item)(child, depth + 1))->type);
  }
  const TypePtr any = Type::of(TypeKind::Any);
  if (abstract.is(Tag::Dict)) return builder.make(NodeKind::DictConstruct, inputs, Type::dict(any, any));
  if (abstract.is(Tag::List)) return builder.make(NodeKind::ListConstruct, inputs, Type::list(any));
  const TypePtr& named = abstract.tuple().type();
  if (named && named->is(TypeKind::Enum)) return builder.constant(residual_.deeply_concrete(abstract), named);
  for (size_t index = 0; named && index < std::min(inputs.size(), named->parts.size()); ++index) {
    inputs[index] = residual_.typed(inputs[index], named->parts[index]);
  }
  return builder.make(NodeKind::TupleConstruct, inputs, named ? named : Type::tuple(types));
}

Var* AbstractHeap::operand(const Value& abstract, int depth) {
  if (!abstract.is_tensor()) return rebuild(abstract, &AbstractHeap::operand, depth);
  stand_ins.note_read(abstract.tensor(), depth_of(abstract.tensor()));
  return destination(abstract.tensor());
}

Var* AbstractHeap::destination(const Tensor& tensor) {
  if (tensor.has_flags()) throw Barrier{"it reads a conjugate, negative or nested view"};
  const Memory& memory = memory_of(tensor);
  return memory.is_whole(tensor) ? memory.base : view_of(tensor, NodeKind::View, memory.base);
}

Var* AbstractHeap::own(Memory& memory) {
  const std::vector<StandIns::Identity> identities = stand_ins.prepare_escape(*memory.abstract);
  if (!identities.empty() && on_import) stand_ins.need_original(*memory.abstract, "the tape");
  Var* var = residual_.builder().make(NodeKind::Own, {memory.base}, memory.base->type);
  for (const auto& [when, tensor] : identities)
    var = residual_.apply("rl::either", {when, escape(tensor), var});
  stand_ins.expose(*memory.abstract);
  return var;
}

Var* AbstractHeap::escape_list(const Value& list, int depth) {
  const std::span<const Value> items = children_of(list);
  const auto run = std::ranges::find_if(
      items, [](const Value& item) { return as_unknown(item) != nullptr && as_unknown(item)->run; });
  if (run == items.end()) return rebuild(list, &AbstractHeap::escape, depth);
  check_nesting(depth);
  Var* front = rebuild(make_list({items.begin(), run}), &AbstractHeap::escape, depth);
  Var* middle = escape_run(*as_unknown(*run)->run);
  Var* back = escape_list(make_list({run + 1, items.end()}), depth + 1);
  return residual_.typed(residual_.apply("rl::joined_lists", {front, middle, back}), front->type);
}

Var* AbstractHeap::escape(const Value& abstract, int depth) {
  if (const auto known = vars_.find(abstract.counted()); known != vars_.end()) return known->second.second;
  Builder& builder = residual_.builder();
  const auto remember = [&](Var* var) {
    if (abstract.counted() != nullptr) vars_[abstract.counted()] = {abstract, var};
    return var;
  };
  if (abstract.is_tensor()) {
    Memory& memory = memory_of(abstract.tensor());
    if (memory.escaped == nullptr) memory.escaped = own(memory);
    escaped_tensors_.emplace_back(&abstract.tensor());
    const bool is_base = abstract.counted() == memory.abstract.get();
    if (is_base) return remember(memory.escaped);
    return remember(toggled(view_of(abstract.tensor(), NodeKind::Alias, memory.escaped),
                            abstract.tensor().flags() ^ memory.abstract->flags()));
  }
  if (abstract.is(Tag::List)) return remember(escape_list(abstract, depth));
  if (!abstract.is(Tag::Object)) return remember(rebuild(abstract, &AbstractHeap::escape, depth));
  check_nesting(depth);
  const Object& object = abstract.object();
  Var* var = remember(builder.make(NodeKind::CreateObject, {}, object.type()));
  for (size_t slot = 0; slot < object.slots().size(); ++slot) {
    const Type::Field& field = object.type()->fields[slot];
    Var* value = residual_.typed(escape(object.get(slot), depth + 1), field.type);
    builder.add(NodeKind::SetAttr, {var, value}).set_attribute("name", field.name);
  }
  return var;
}

const Node* AbstractHeap::find_overlapping_write() const {
  for (const Memory& written : memories_) {
    if (!written.real || written.first_writer == nullptr) continue;
    for (const Memory& other : memories_) {
      if (&other != &written && other.real && other.real->may_overlap(*written.real))
        return written.first_writer;
    }
  }
  return nullptr;
}

void AbstractHeap::commit() {
  auto guards = std::make_shared<Guards>();
  Vars tensors;
  for (const Memory& memory : memories_) {
    if (!memory.real || memory.known.elements) continue;
    if (memory.first_writer != nullptr) guards->written.push_back(tensors.size());
    guards->facts.emplace_back(Fact::outline_of(memory.real)).size_source = memory.size_source;
    tensors.push_back(memory.escaped);
  }
  if (!guards->written.empty()) residual_.builder().add(NodeKind::Guard, tensors).payload = std::move(guards);
  guard_changed_containers();
  write_containers();
  write_attributes();
}

void AbstractHeap::note_change(const Value& container) {
  if (const auto watched = watches_.find(container.counted()); watched != watches_.end())
    watched->second.second();
  const auto found = std::ranges::find(containers_, container.counted(),
                                       [](const ExternalContainer& one) { return one.abstract.counted(); });
  if (found == containers_.end()) return;
  const Value& real = found->real;
  if (real.is(Tag::List) ? real.list().freeze : real.dict().freeze)
    throw Barrier{"it changes a container that was constant so far", Obstacle::FirstWrite};
  found->is_changed = true;
}

/// A change would not show through another abstract value of the same container.
void AbstractHeap::guard_changed_containers() {
  Vars changed;
  Vars others;
  for (const ExternalContainer& container : containers_) {
    const auto is_same = [&](const ExternalContainer& other) {
      return other.real.counted() == container.real.counted();
    };
    if (container.is_changed && std::ranges::count_if(containers_, is_same) > 1)
      throw Barrier{"it changes a container that it reaches in two ways"};
    (container.is_changed ? changed : others).push_back(container.var);
  }
  if (changed.empty() || containers_.size() == 1) return;
  changed.insert(changed.begin(), residual_.builder().constant(changed.size()));
  changed.insert(changed.end(), others.begin(), others.end());
  residual_.guard(residual_.apply("rl::are_distinct", changed), Fact::equal_to(true));
}

void AbstractHeap::write_containers() {
  for (const auto& [real, abstract, var, is_changed] : containers_) {
    if (!is_changed) continue;
    residual_.apply("rl::replace_contents",
                    {var, abstract.is(Tag::List) ? escape_list(abstract, 0)
                                                 : rebuild(abstract, &AbstractHeap::escape, 0)});
  }
}

void AbstractHeap::write_attributes_early() {
  if (std::ranges::any_of(containers_, &ExternalContainer::is_changed))
    throw Barrier{"a list or dict of the caller's has been changed before it"};
  for (const ExternalObject& object : objects_) {
    for (size_t slot = 0; slot < object.written.size(); ++slot) {
      const Value& held = object.abstract.object().get(slot);
      // Once it has escaped, the region could no longer change it.
      if (object.written[slot] && held.counted() != nullptr && !held.is(Tag::Unknown) &&
          !held.is(Tag::String))
        throw Barrier{"a tensor or container has been stored in an attribute before it"};
    }
  }
  write_attributes();
}

void AbstractHeap::write_attributes() {
  Builder& builder = residual_.builder();
  for (ExternalObject& object : objects_) {
    for (size_t slot = 0; slot < object.written.size(); ++slot) {
      if (!object.written[slot]) continue;
      object.written[slot] = false;
      const Type::Field& field = object.abstract.object().type()->fields[slot];
      Var* value = residual_.typed(escape(object.abstract.object().get(slot)), field.type);
      builder.add(NodeKind::SetAttr, {object.var, value}).set_attribute("name", field.name);
    }
  }
}

}  // namespace rushlight::core::partial
