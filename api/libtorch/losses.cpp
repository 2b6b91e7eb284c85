#include <rushlight/libtorch/autograd.h>
#include <rushlight/libtorch/training.h>

namespace rushlight::libtorch::nn {
namespace {

/// The alternatives are in the order of the operators' codes.
template <class Options>
int64_t reduction_of(const Options& options) {
  return static_cast<int64_t>(options.reduction().index());
}

}  // namespace

namespace functional {

Tensor mse_loss(const Tensor& input, const Tensor& target, const MSELossOptions& options) {
  return libtorch::mse_loss(input, target, reduction_of(options));
}

Tensor l1_loss(const Tensor& input, const Tensor& target, const L1LossOptions& options) {
  return libtorch::l1_loss(input, target, reduction_of(options));
}

Tensor smooth_l1_loss(const Tensor& input, const Tensor& target, const SmoothL1LossOptions& options) {
  return libtorch::smooth_l1_loss(input, target, reduction_of(options), options.beta());
}

Tensor huber_loss(const Tensor& input, const Tensor& target, const HuberLossOptions& options) {
  return libtorch::huber_loss(input, target, reduction_of(options), options.delta());
}

Tensor binary_cross_entropy(const Tensor& input, const Tensor& target, const BCELossOptions& options) {
  return libtorch::binary_cross_entropy(input, target, options.weight(), reduction_of(options));
}

Tensor binary_cross_entropy_with_logits(const Tensor& input, const Tensor& target,
                                        const BCEWithLogitsLossOptions& options) {
  return libtorch::binary_cross_entropy_with_logits(input, target, options.weight(), options.pos_weight(),
                                                    reduction_of(options));
}

Tensor nll_loss(const Tensor& input, const Tensor& target, const NLLLossOptions& options) {
  return nll_loss_nd(input, target, options.weight(), reduction_of(options), options.ignore_index());
}

Tensor cross_entropy(const Tensor& input, const Tensor& target, const CrossEntropyLossOptions& options) {
  return cross_entropy_loss(input, target, options.weight(), reduction_of(options), options.ignore_index(),
                            options.label_smoothing());
}

Tensor kl_div(const Tensor& input, const Tensor& target, const KLDivLossOptions& options) {
  if (!std::holds_alternative<enumtype::kBatchMean>(options.reduction()))
    return libtorch::kl_div(input, target, reduction_of(options), options.log_target());
  const Tensor total = libtorch::kl_div(input, target, Reduction::Sum, options.log_target());
  return input.dim() > 0 ? total / input.size(0) : total;
}

}  // namespace functional

double utils::clip_grad_norm_(const std::vector<Tensor>& parameters, double max_norm, double norm_type) {
  const NoGradGuard no_grad;
  std::vector<Tensor> norms;
  for (const Tensor& parameter : parameters) {
    if (parameter.grad().defined()) norms.push_back(linalg_vector_norm(parameter.grad(), norm_type));
  }
  if (norms.empty()) return 0;
  const Tensor total = linalg_vector_norm(stack(norms), norm_type);
  const Tensor factor = (max_norm / (total + 1e-6)).clamp_max(1.0);
  for (const Tensor& parameter : parameters) {
    if (parameter.grad().defined()) parameter.grad().mul_(factor);
  }
  return total.item<double>();
}

}  // namespace rushlight::libtorch::nn
