// Gradients, and the switches that turn their recording off.
#pragma once

#include <rushlight/libtorch/tensor.h>

#pragma GCC visibility push(default)
namespace rushlight::libtorch {

/// Each thread has its own.
struct GradMode {
  static bool is_enabled() noexcept;
  static void set_enabled(bool on) noexcept;
};

class AutoGradMode {
 public:
  explicit AutoGradMode(bool on) : before_(GradMode::is_enabled()) { GradMode::set_enabled(on); }
  AutoGradMode(const AutoGradMode&) = delete;
  AutoGradMode& operator=(const AutoGradMode&) = delete;
  ~AutoGradMode() { GradMode::set_enabled(before_); }

 private:
  bool before_;
};

struct NoGradGuard : AutoGradMode {
  NoGradGuard() : AutoGradMode(false) {}
};

/// The same as NoGradGuard: a tensor that is made under it is like any other.
struct InferenceMode : AutoGradMode {
  InferenceMode(bool on = true) : AutoGradMode(!on) {}
};

namespace autograd {

using libtorch::AutoGradMode;
using libtorch::GradMode;
using Variable = Tensor;
using variable_list = std::vector<Tensor>;

variable_list grad(const variable_list& outputs, const variable_list& inputs,
                   const variable_list& grad_outputs = {}, optional<bool> retain_graph = nullopt,
                   bool create_graph = false, bool allow_unused = false);
void backward(const variable_list& tensors, const variable_list& grad_tensors = {},
              optional<bool> retain_graph = nullopt, bool create_graph = false);

}  // namespace autograd
}  // namespace rushlight::libtorch
#pragma GCC visibility pop
