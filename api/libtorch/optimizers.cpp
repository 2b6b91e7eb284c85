#include <rushlight/libtorch/autograd.h>
#include <rushlight/libtorch/training.h>

#include <cmath>

namespace rushlight::libtorch::optim {
namespace {

void check_not_negative(const char* name, double value) {
  if (!(value >= 0)) detail::fail(str("the optimizer's ", name, " must not be negative, but it is ", value));
}

template <class Options>
void check_adam(const Options& options) {
  check_not_negative("eps", options.eps());
  check_not_negative("weight_decay", options.weight_decay());
  for (const double beta : {std::get<0>(options.betas()), std::get<1>(options.betas())}) {
    if (!(beta >= 0 && beta < 1)) detail::fail(str("each beta must be from 0 up to 1, but one is ", beta));
  }
}

template <class Options>
const Options& options_as(const OptimizerOptions& options) {
  const auto* own = dynamic_cast<const Options*>(&options);
  if (own == nullptr) detail::fail("a group of parameters has the options of another optimizer");
  return *own;
}

Tensor with_decay(const Tensor& parameter, double decay) {
  return decay == 0 ? parameter.grad() : parameter.grad().add(parameter, decay);
}

}  // namespace

OptimizerOptions::~OptimizerOptions() = default;

OptimizerOptions& OptimizerParamGroup::options() const {
  if (!options_) detail::fail("the group has no options of its own");
  return *options_;
}

Optimizer::Optimizer(const std::vector<OptimizerParamGroup>& groups, const OptimizerOptions& defaults)
    : defaults_(defaults.clone()) {
  check_not_negative("learning rate", defaults.get_lr());
  for (const OptimizerParamGroup& group : groups) add_param_group(group);
}

Optimizer::~Optimizer() = default;

void Optimizer::add_param_group(const OptimizerParamGroup& group) {
  for (const Tensor& parameter : group.params()) {
    if (!parameter.is_leaf())
      detail::fail("only a leaf can be optimized, and one of the parameters has a history");
  }
  groups_.push_back(group);
  if (!group.has_options()) groups_.back().set_options(defaults_->clone());
}

void Optimizer::zero_grad(bool set_to_none) {
  for (const OptimizerParamGroup& group : groups_) {
    for (const Tensor& parameter : group.params()) {
      Tensor& gradient = parameter.mutable_grad();
      if (gradient.defined()) set_to_none ? gradient.reset() : static_cast<void>(gradient.detach_().zero_());
    }
  }
}

Tensor Optimizer::step(const LossClosure& closure) {
  Tensor loss;
  if (closure) {
    const AutoGradMode with_grad(true);
    loss = closure();
  }
  const NoGradGuard no_grad;
  for (const OptimizerParamGroup& group : groups_) {
    for (const Tensor& parameter : group.params()) {
      if (!parameter.grad().defined()) continue;
      // The place of its gradient identifies a tensor, and the state keeps the tensor alive.
      State& state = states_.try_emplace(&parameter.grad(), State{parameter}).first->second;
      ++state.steps;
      update(state, group.options());
    }
  }
  return loss;
}

SGD::SGD(const std::vector<OptimizerParamGroup>& groups, const SGDOptions& defaults)
    : Optimizer(groups, defaults) {
  check_not_negative("momentum", defaults.momentum());
  check_not_negative("weight_decay", defaults.weight_decay());
  if (defaults.nesterov() && (defaults.momentum() == 0 || defaults.dampening() != 0))
    detail::fail("Nesterov's method needs a momentum, and no dampening");
}

void SGD::update(State& state, const OptimizerOptions& options) {
  const auto& own = options_as<SGDOptions>(options);
  Tensor direction = with_decay(state.parameter, own.weight_decay());
  if (own.momentum() != 0) {
    state.mean = state.mean.defined() ? state.mean.mul_(own.momentum()).add_(direction, 1 - own.dampening())
                                      : direction.clone();
    direction = own.nesterov() ? direction.add(state.mean, own.momentum()) : state.mean;
  }
  state.parameter.add_(direction, -own.lr());
}

template <class Options>
void Optimizer::update_as_adam(State& state, const Tensor& gradient, const Options& options) {
  const auto [first_beta, second_beta] = options.betas();
  if (!state.mean.defined()) {
    state.mean = zeros_like(state.parameter);
    state.mean_square = zeros_like(state.parameter);
  }
  state.mean.mul_(first_beta).add_(gradient, 1 - first_beta);
  state.mean_square.mul_(second_beta).addcmul_(gradient, gradient, 1 - second_beta);
  Tensor square = state.mean_square;
  if (options.amsgrad()) {
    Tensor& largest = state.largest_mean_square;
    square = largest = largest.defined() ? maximum(largest, square) : square.clone();
  }
  // Both means start at zero, which these make up for.
  const double first_correction = 1 - std::pow(first_beta, state.steps);
  const double second_correction = 1 - std::pow(second_beta, state.steps);
  const Tensor spread = (square.sqrt() / std::sqrt(second_correction)).add_(options.eps());
  state.parameter.addcdiv_(state.mean, spread, -options.lr() / first_correction);
}

Adam::Adam(const std::vector<OptimizerParamGroup>& groups, const AdamOptions& defaults)
    : Optimizer(groups, defaults) {
  check_adam(defaults);
}

void Adam::update(State& state, const OptimizerOptions& options) {
  const auto& own = options_as<AdamOptions>(options);
  update_as_adam(state, with_decay(state.parameter, own.weight_decay()), own);
}

AdamW::AdamW(const std::vector<OptimizerParamGroup>& groups, const AdamWOptions& defaults)
    : Optimizer(groups, defaults) {
  check_adam(defaults);
}

void AdamW::update(State& state, const OptimizerOptions& options) {
  const auto& own = options_as<AdamWOptions>(options);
  if (own.weight_decay() != 0) state.parameter.mul_(1 - own.lr() * own.weight_decay());
  update_as_adam(state, state.parameter.grad(), own);
}

}  // namespace rushlight::libtorch::optim
