// torch::optim, and the losses of torch::nn::functional.
#pragma once

#include <rushlight/libtorch/tensor.h>

#include <variant>

// An option, with a function that reads it and one that sets it and can be chained.
#define RUSHLIGHT_OPTION(Type, name, ...)      \
 public:                                       \
  auto& name(const Type& value) {              \
    name##_ = value;                           \
    return *this;                              \
  }                                            \
  const Type& name() const { return name##_; } \
  Type& name() { return name##_; }             \
                                               \
 private:                                      \
  Type name##_ { __VA_ARGS__ }

#pragma GCC visibility push(default)
namespace rushlight::libtorch {

namespace enumtype {
struct kNone {};
struct kMean {};
struct kSum {};
struct kBatchMean {};
}  // namespace enumtype

inline constexpr enumtype::kNone kNone{};
inline constexpr enumtype::kMean kMean{};
inline constexpr enumtype::kSum kSum{};
inline constexpr enumtype::kBatchMean kBatchMean{};

namespace nn {

// Every loss has a `reduction`, from which its options can also be made.
#define RUSHLIGHT_REDUCTION(Options, ...)                                                                   \
 public:                                                                                                    \
  using reduction_t = std::variant<enumtype::kNone, enumtype::kMean, __VA_ARGS__>;                          \
  Options() = default;                                                                                      \
  template <class T, class = std::enable_if_t<std::is_empty_v<T> && std::is_convertible_v<T, reduction_t>>> \
  Options(T kind) : reduction_(kind) {}                                                                     \
  RUSHLIGHT_OPTION(reduction_t, reduction, kMean)

class MSELossOptions {
  RUSHLIGHT_REDUCTION(MSELossOptions, enumtype::kSum);
};
class L1LossOptions {
  RUSHLIGHT_REDUCTION(L1LossOptions, enumtype::kSum);
};
class SmoothL1LossOptions {
  RUSHLIGHT_REDUCTION(SmoothL1LossOptions, enumtype::kSum);
  RUSHLIGHT_OPTION(double, beta, 1.0);
};
class HuberLossOptions {
  RUSHLIGHT_REDUCTION(HuberLossOptions, enumtype::kSum);
  RUSHLIGHT_OPTION(double, delta, 1.0);
};
class BCELossOptions {
  RUSHLIGHT_REDUCTION(BCELossOptions, enumtype::kSum);
  RUSHLIGHT_OPTION(Tensor, weight, );
};
class BCEWithLogitsLossOptions {
  RUSHLIGHT_REDUCTION(BCEWithLogitsLossOptions, enumtype::kSum);
  RUSHLIGHT_OPTION(Tensor, weight, );
  RUSHLIGHT_OPTION(Tensor, pos_weight, );
};
class NLLLossOptions {
  RUSHLIGHT_REDUCTION(NLLLossOptions, enumtype::kSum);
  RUSHLIGHT_OPTION(Tensor, weight, );
  RUSHLIGHT_OPTION(int64_t, ignore_index, -100);
};
class CrossEntropyLossOptions {
  RUSHLIGHT_REDUCTION(CrossEntropyLossOptions, enumtype::kSum);
  RUSHLIGHT_OPTION(Tensor, weight, );
  RUSHLIGHT_OPTION(int64_t, ignore_index, -100);
  RUSHLIGHT_OPTION(double, label_smoothing, 0.0);
};
class KLDivLossOptions {
  RUSHLIGHT_REDUCTION(KLDivLossOptions, enumtype::kSum, enumtype::kBatchMean);
  RUSHLIGHT_OPTION(bool, log_target, false);
};
#undef RUSHLIGHT_REDUCTION

namespace functional {

using MSELossFuncOptions = MSELossOptions;
using L1LossFuncOptions = L1LossOptions;
using SmoothL1LossFuncOptions = SmoothL1LossOptions;
using HuberLossFuncOptions = HuberLossOptions;
using BinaryCrossEntropyFuncOptions = BCELossOptions;
using BinaryCrossEntropyWithLogitsFuncOptions = BCEWithLogitsLossOptions;
using NLLLossFuncOptions = NLLLossOptions;
using CrossEntropyFuncOptions = CrossEntropyLossOptions;
using KLDivFuncOptions = KLDivLossOptions;

Tensor mse_loss(const Tensor& input, const Tensor& target, const MSELossOptions& options = {});
Tensor l1_loss(const Tensor& input, const Tensor& target, const L1LossOptions& options = {});
Tensor smooth_l1_loss(const Tensor& input, const Tensor& target, const SmoothL1LossOptions& options = {});
Tensor huber_loss(const Tensor& input, const Tensor& target, const HuberLossOptions& options = {});
Tensor binary_cross_entropy(const Tensor& input, const Tensor& target, const BCELossOptions& options = {});
Tensor binary_cross_entropy_with_logits(const Tensor& input, const Tensor& target,
                                        const BCEWithLogitsLossOptions& options = {});
Tensor nll_loss(const Tensor& input, const Tensor& target, const NLLLossOptions& options = {});
Tensor cross_entropy(const Tensor& input, const Tensor& target, const CrossEntropyLossOptions& options = {});
Tensor kl_div(const Tensor& input, const Tensor& target, const KLDivLossOptions& options = {});

}  // namespace functional

namespace utils {
/// Scales the gradients down until their joint norm is at most `max_norm`. Returns the norm that they had.
double clip_grad_norm_(const std::vector<Tensor>& parameters, double max_norm, double norm_type = 2.0);
}  // namespace utils

}  // namespace nn

namespace optim {

class OptimizerOptions {
 public:
  virtual ~OptimizerOptions();
  virtual std::unique_ptr<OptimizerOptions> clone() const = 0;
  virtual double get_lr() const = 0;
  virtual void set_lr(double rate) = 0;
};

template <class Options>
class OptimizerCloneableOptions : public OptimizerOptions {
 public:
  std::unique_ptr<OptimizerOptions> clone() const override {
    return std::make_unique<Options>(static_cast<const Options&>(*this));
  }
  double get_lr() const override { return static_cast<const Options&>(*this).lr(); }
  void set_lr(double rate) override { static_cast<Options&>(*this).lr(rate); }
};

class SGDOptions : public OptimizerCloneableOptions<SGDOptions> {
 public:
  SGDOptions(double rate) : lr_(rate) {}
  RUSHLIGHT_OPTION(double, lr, );
  RUSHLIGHT_OPTION(double, momentum, 0);
  RUSHLIGHT_OPTION(double, dampening, 0);
  RUSHLIGHT_OPTION(double, weight_decay, 0);
  RUSHLIGHT_OPTION(bool, nesterov, false);
};

#define RUSHLIGHT_ADAM_OPTIONS(Options, decay)                \
  class Options : public OptimizerCloneableOptions<Options> { \
   public:                                                    \
    using betas_t = std::tuple<double, double>;               \
    Options(double rate = 1e-3) : lr_(rate) {}                \
    RUSHLIGHT_OPTION(double, lr, );                           \
    RUSHLIGHT_OPTION(betas_t, betas, 0.9, 0.999);             \
    RUSHLIGHT_OPTION(double, eps, 1e-8);                      \
    RUSHLIGHT_OPTION(double, weight_decay, decay);            \
    RUSHLIGHT_OPTION(bool, amsgrad, false);                   \
  }
RUSHLIGHT_ADAM_OPTIONS(AdamOptions, 0);
RUSHLIGHT_ADAM_OPTIONS(AdamWOptions, 1e-2);
#undef RUSHLIGHT_ADAM_OPTIONS

class OptimizerParamGroup {
 public:
  OptimizerParamGroup(std::vector<Tensor> parameters, std::unique_ptr<OptimizerOptions> options = nullptr)
      : parameters_(std::move(parameters)), options_(std::move(options)) {}
  OptimizerParamGroup(const OptimizerParamGroup& other)
      : OptimizerParamGroup(other.parameters_, other.options_ ? other.options_->clone() : nullptr) {}

  bool has_options() const { return options_ != nullptr; }
  OptimizerOptions& options() const;
  void set_options(std::unique_ptr<OptimizerOptions> options) { options_ = std::move(options); }
  std::vector<Tensor>& params() { return parameters_; }
  const std::vector<Tensor>& params() const { return parameters_; }

 private:
  std::vector<Tensor> parameters_;
  std::unique_ptr<OptimizerOptions> options_;
};

class Optimizer {
 public:
  using LossClosure = std::function<Tensor()>;

  Optimizer(Optimizer&&) = default;
  virtual ~Optimizer();

  /// Updates each parameter that has a gradient. Returns what the closure does, which runs first.
  Tensor step(const LossClosure& closure = nullptr);
  void zero_grad(bool set_to_none = true);
  void add_param_group(const OptimizerParamGroup& group);
  std::vector<OptimizerParamGroup>& param_groups() { return groups_; }
  const std::vector<OptimizerParamGroup>& param_groups() const { return groups_; }
  OptimizerOptions& defaults() const { return *defaults_; }

 protected:
  /// What the optimizer remembers of one parameter.
  struct State {
    Tensor parameter{};
    int64_t steps = 0;
    Tensor mean{};
    Tensor mean_square{};
    Tensor largest_mean_square{};
  };

  Optimizer(const std::vector<OptimizerParamGroup>& groups, const OptimizerOptions& defaults);
  template <class Options>
  static void update_as_adam(State& state, const Tensor& gradient, const Options& options);

 private:
  virtual void update(State& state, const OptimizerOptions& options) = 0;

  std::unique_ptr<OptimizerOptions> defaults_;
  std::vector<OptimizerParamGroup> groups_;
  std::map<const void*, State> states_;
};

#define RUSHLIGHT_OPTIMIZER(Name, ...)                                                       \
  class Name : public Optimizer {                                                            \
   public:                                                                                   \
    explicit Name(const std::vector<OptimizerParamGroup>& groups,                            \
                  const Name##Options& defaults __VA_ARGS__);                                \
    explicit Name(std::vector<Tensor> parameters, const Name##Options& defaults __VA_ARGS__) \
        : Name(std::vector<OptimizerParamGroup>(1, std::move(parameters)), defaults) {}      \
                                                                                             \
   private:                                                                                  \
    void update(State& state, const OptimizerOptions& options) override;                     \
  }
RUSHLIGHT_OPTIMIZER(SGD, );
RUSHLIGHT_OPTIMIZER(Adam, = {});
RUSHLIGHT_OPTIMIZER(AdamW, = {});
#undef RUSHLIGHT_OPTIMIZER

}  // namespace optim
}  // namespace rushlight::libtorch
#pragma GCC visibility pop

#undef RUSHLIGHT_OPTION
