#include "passes/partial/shadow_tape.h"

#include <algorithm>

#include "runtime/ops/registry.h"

namespace rushlight::core::partial {

ShadowTape::ShadowTape(Residual& residual, ShadowHeap& heap, Context& context, Runner& runner,
                       const TapeSample& real, bool hands_on)
    : residual_(residual),
      heap_(heap),
      real_(real),
      tape_(context, runner, real.redraws_masks),
      hands_on_(hands_on) {
  tape_.is_enabled = real.is_enabled;
  heap.on_import = [this](const ShadowHeap::Import& tensor) { import(tensor); };
}

void ShadowTape::import(const ShadowHeap::Import& import) {
  if (!is_differentiable(import.real)) return;
  Tensor& shadow = *import.shadow;
  const Tape::State state = real_.state_of(*import.real);
  inputs_by_shadow_[&shadow] = &inputs_.emplace_back(Input{import, state});
  History& history = tape_.history;
  shadow.is_marked = state == Tape::State::Leaf;
  Edge foreign;
  if (state == Tape::State::Computed) {
    foreign.step = history.new_step();
    foreign.step->kind = Step::Kind::Foreign;
    foreign.step->outputs.push_back(shadow.layout());
  }
  if (!shadow.is_marked) history.set_apart(shadow, foreign);
  Family& family = *history.family_of(shadow);
  family.import = &shadow;
  if (fills_its_storage(shadow)) family.state.layout = shadow.layout();
  if (const Edge edge = history.edge_of(shadow)) edge.step->import = &shadow;
}

ShadowTape::Input* ShadowTape::find(const Tensor& shadow) {
  const auto found = inputs_by_shadow_.find(&shadow);
  return found == inputs_by_shadow_.end() ? nullptr : found->second;
}

TensorRef ShadowTape::grad_of(Tensor& shadow) {
  Input* input = find(shadow);
  if (input == nullptr || input->grad) return shadow.grad;
  const Operator& read = the_operator("rl::stored_grad");
  const TensorRef& real = input->real->grad;
  const Value grad = heap_.import(real ? Value(real) : Value(),
                                  residual_.builder().apply(read, {input->var}, read.schema.results).output(),
                                  Observations{});
  return *(input->grad = shadow.grad = grad.is_none() ? TensorRef() : TensorRef(&grad.tensor()));
}

void ShadowTape::rely_on_identity(Tensor& shadow, const Node* at) {
  Input* input = find(shadow);
  if (input != nullptr && input->identity_matters_at == nullptr) input->identity_matters_at = at;
}

void ShadowTape::check_write(Tensor& destination) {
  if (hands_on_ && tape_.is_enabled && heap_.is_external(TensorRef(&destination)) &&
      tape_.history.edge_of(destination))
    throw Barrier{"gradients flow through a write to a tensor that was made outside the region"};
}

const Node* ShadowTape::find_confusion() const {
  for (const Input& input : inputs_) {
    const auto is_same = [&](const Input& other) { return other.real.get() == input.real.get(); };
    if (input.identity_matters_at != nullptr && std::ranges::count_if(inputs_, is_same) > 1)
      return input.identity_matters_at;
  }
  return nullptr;
}

void ShadowTape::guard(std::string_view test, const Value& expected, const Vars& tensors) {
  Builder& builder = residual_.builder();
  Vars inputs{builder.constant(expected)};
  inputs.insert(inputs.end(), tensors.begin(), tensors.end());
  const Operator& op = the_operator(test);
  residual_.guard(builder.apply(op, inputs, op.schema.results).output(), Fact::equal_to(true));
}

void ShadowTape::guard_inputs() {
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

std::vector<Handover::Visible> ShadowTape::find_visible() {
  std::vector<Handover::Visible> visible;
  const auto add = [&](Handover::Visible tensor) {
    if (tensor.grad_changed) heap_.escape(tensor.tensor->grad);
    visible.push_back(std::move(tensor));
  };
  for (const Input& input : inputs_) {
    Tensor& shadow = *input.shadow;
    add({input.shadow, shadow.is_marked != (input.state == Tape::State::Leaf),
         input.grad && input.grad->get() != shadow.grad.get(),
         hands_on_ && tape_.history.family_of(shadow)->import != &shadow});
  }
  for (size_t next = 0; next < heap_.escaped_tensors().size(); ++next) {
    const TensorRef tensor = heap_.escaped_tensors()[next];
    if (find(*tensor) == nullptr)
      add({tensor, tensor->is_marked, static_cast<bool>(tensor->grad), hands_on_});
  }
  return visible;
}

std::shared_ptr<const Handover> ShadowTape::finish() {
  guard_inputs();
  Values slots;
  auto handover = std::make_shared<Handover>(tape_, find_visible(), slots);
  if (!handover->changes_tensors() && (!hands_on_ || tape_.is_enabled == real_.is_enabled)) return nullptr;
  residual_.graph().add_result(heap_.escape(make_tuple_value(std::move(slots))));
  return handover;
}

}  // namespace rushlight::core::partial
