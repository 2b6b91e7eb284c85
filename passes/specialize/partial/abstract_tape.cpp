#include "passes/specialize/partial/abstract_tape.h"

#include <algorithm>

#include "operators/registry.h"

namespace rushlight::core::partial {

AbstractTape::AbstractTape(Residual& residual, AbstractHeap& heap, Context& context, Runner& runner,
                           const TapeSample& real, bool tape_escapes)
    : residual_(residual),
      heap_(heap),
      real_(real),
      tape_(context, runner, real.redraws_masks),
      tape_escapes_(tape_escapes) {
  tape_.is_enabled = real.is_enabled;
  heap.on_import = [this](const AbstractHeap::Import& tensor) { import(tensor); };
}

void AbstractTape::import(const AbstractHeap::Import& import) {
  if (!is_differentiable(import.real)) return;
  Tensor& abstract = *import.abstract;
  const Tape::State state = real_.state_of(*import.real);
  inputs_by_abstract_[&abstract] = &inputs_.emplace_back(Input{import, state});
  History& history = tape_.history;
  abstract.is_marked = state == Tape::State::Leaf;
  Edge foreign;
  if (state == Tape::State::Computed) {
    foreign.entry = history.new_entry();
    foreign.entry->kind = TapeEntry::Kind::Foreign;
    foreign.entry->outputs.push_back(abstract.symbolic_layout());
  }
  if (!abstract.is_marked) history.set_apart(abstract, foreign);
  Family& family = *history.family_of(abstract);
  family.import = &abstract;
  if (fills_its_storage(abstract)) family.state.layout = abstract.symbolic_layout();
  Input& input = inputs_.back();
  input.follows_writes = !tape_escapes_ && (!foreign || (family.state.layout && !abstract.has_flags()));
  if (foreign && input.follows_writes) {
    family.state.edge = foreign;
    family.state.filled.reset();
  }
  if (const Edge edge = history.edge_of(abstract)) edge.entry->import = &abstract;
}

AbstractTape::Input* AbstractTape::find(const Tensor& abstract) {
  const auto found = inputs_by_abstract_.find(&abstract);
  return found == inputs_by_abstract_.end() ? nullptr : found->second;
}

TensorRef AbstractTape::grad_of(Tensor& abstract) {
  if (heap_.depth_of_view(abstract) < residual_.depth())
    throw Barrier{"it uses the gradient of a tensor from outside the block"};
  Input* input = find(abstract);
  if (input == nullptr || input->grad) return abstract.grad;
  const Operator& read = the_operator("rl::stored_grad");
  const TensorRef& real = input->real->grad;
  const Value grad = heap_.import(real ? Value(real) : Value(),
                                  residual_.builder().apply(read, {input->var}, read.schema.results).output(),
                                  Observations{});
  return *(input->grad = abstract.grad = grad.is_none() ? TensorRef() : TensorRef(&grad.tensor()));
}

void AbstractTape::rely_on_identity(Tensor& abstract, const Node* at) {
  Input* input = find(abstract);
  if (input != nullptr && input->identity_matters_at == nullptr) input->identity_matters_at = at;
}

void AbstractTape::check_write(Tensor& destination) {
  const Input* input = find(*heap_.whole_of(destination));
  if (input != nullptr && !input->follows_writes && tape_.is_enabled &&
      (input->state == Tape::State::Computed || tape_.history.edge_of(destination)))
    throw Barrier{"gradients flow through a write to a tensor that was made outside the region"};
}

const Node* AbstractTape::find_aliased_inputs() const {
  for (const Input& input : inputs_) {
    const auto is_same = [&](const Input& other) { return other.real.get() == input.real.get(); };
    if (input.identity_matters_at != nullptr && std::ranges::count_if(inputs_, is_same) > 1)
      return input.identity_matters_at;
  }
  return nullptr;
}

void AbstractTape::guard(std::string_view test, const Value& expected, const Vars& tensors) {
  Builder& builder = residual_.builder();
  Vars inputs{builder.constant(expected)};
  inputs.insert(inputs.end(), tensors.begin(), tensors.end());
  const Operator& op = the_operator(test);
  residual_.guard(builder.apply(op, inputs, op.schema.results).output(), Fact::equal_to(true));
}

void AbstractTape::guard_inputs() {
  std::string states;
  Vars tensors;
  Vars distinct;
  Vars others;
  for (const Input& input : inputs_) {
    states += static_cast<char>(input.state);
    tensors.push_back(input.var);
    (input.identity_matters_at != nullptr ? distinct : others).push_back(input.var);
  }
  if (!tensors.empty()) guard("rl::gradient_states_are", states, tensors);
  const size_t count = distinct.size();
  distinct.insert(distinct.end(), others.begin(), others.end());
  if (count > 0 && distinct.size() > 1) guard("rl::are_distinct", count, distinct);
}

/// If the call ends with this region, the caller's tape needs only the history of the module's tensors, for
/// later calls. Returns those tensors, their families, and the leaves that they lead to.
std::unordered_set<const Counted*> AbstractTape::find_kept() {
  History& history = tape_.history;
  std::unordered_set<const Counted*> kept;
  Edges edges;
  heap_.visit_attributes([&](Tensor& tensor) {
    if (tensor.is_marked) return;
    const Edge edge = history.edge_of(tensor);
    const Input* input = find(tensor);
    if (edge ? edge.entry->import == &tensor : input == nullptr || input->state != Tape::State::Computed)
      return;
    kept.insert({&tensor, history.family_of(tensor)});
    edges.push_back(edge);
  });
  for (const TapeEntry* entry : entries_behind({edges.data(), edges.size()})) {
    if (entry->leaf != nullptr && entry->import == nullptr) kept.insert(entry->leaf);
  }
  return kept;
}

std::vector<TapeFragment::Visible> AbstractTape::find_visible() {
  const std::unordered_set<const Counted*> kept =
      tape_escapes_ ? std::unordered_set<const Counted*>() : find_kept();
  std::vector<TapeFragment::Visible> visible;
  const auto add = [&](TapeFragment::Visible tensor) {
    if (tensor.grad_changed) heap_.escape(tensor.tensor->grad);
    visible.push_back(std::move(tensor));
  };
  for (const Input& input : inputs_) {
    Tensor& abstract = *input.abstract;
    const Family& family = *tape_.history.family_of(abstract);
    const bool has_left_family = family.import != &abstract;
    add({input.abstract, abstract.is_marked != (input.state == Tape::State::Leaf),
         input.grad && input.grad->get() != abstract.grad.get(),
         has_left_family && (tape_escapes_ || kept.contains(&abstract)),
         !has_left_family && family.writes > 0 && kept.contains(&family)});
  }
  for (size_t next = 0; next < heap_.escaped_tensors().size(); ++next) {
    const TensorRef tensor = heap_.escaped_tensors()[next];
    if (find(*tensor) == nullptr)
      add({tensor, tensor->is_marked, static_cast<bool>(tensor->grad),
           tape_escapes_ || kept.contains(tensor.get())});
  }
  return visible;
}

std::shared_ptr<const TapeFragment> AbstractTape::finish() {
  guard_inputs();
  Values slots;
  auto fragment = std::make_shared<TapeFragment>(tape_, find_visible(), slots);
  if (!fragment->changes_tensors() && (!tape_escapes_ || tape_.is_enabled == real_.is_enabled))
    return nullptr;
  residual_.graph().add_result(heap_.escape(make_tuple_value(std::move(slots))));
  return fragment;
}

}  // namespace rushlight::core::partial
