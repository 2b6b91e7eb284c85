// What the hosts share. Each takes the folder of the models, and prints the same with libtorch and with
// Rushlight.
#pragma once

#include <torch/script.h>
#include <torch/torch.h>

inline std::string model_path(char** arguments, const std::string& name) {
  torch::jit::setGraphExecutorOptimize(false);  // The reference is PyTorch's unoptimized answer.
  return std::string(arguments[1]) + "/" + name + ".pt";
}

/// Prints a tensor on one line, to fewer digits than rounding can change.
inline void show(const std::string& label, const torch::Tensor& tensor) {
  std::cout << label << ":";
  if (!tensor.defined()) {
    std::cout << " undefined\n";
    return;
  }
  std::cout << ' ' << tensor.scalar_type() << tensor.sizes();
  const torch::Tensor flat = tensor.detach().to(torch::kDouble).contiguous();
  for (int64_t index = 0; index < flat.numel(); ++index)
    std::cout << ' ' << std::round(flat.data_ptr<double>()[index] * 1e3) / 1e3 + 0.0;
  std::cout << '\n';
}

#define SHOW(...) show(#__VA_ARGS__, __VA_ARGS__)
#define PRINT(...) std::cout << #__VA_ARGS__ << ": " << (__VA_ARGS__) << '\n'
#define FAILS(...)                              \
  try {                                         \
    __VA_ARGS__;                                \
    std::cout << #__VA_ARGS__ << " succeeds\n"; \
  } catch (const std::exception&) {             \
    std::cout << #__VA_ARGS__ << " fails\n";    \
  }

/// Makes Rushlight's next calls run what it has been compiling, so that every run of a host takes the same
/// path.
inline void settle([[maybe_unused]] const torch::jit::Module& module) {
#ifdef RUSHLIGHT_LIBTORCH
  module.wait_for_compiler();
#endif
}

inline torch::Tensor sample(int64_t rows, int step = 0) {
  return torch::sin(torch::arange(rows * 3, torch::kFloat32) + step).reshape({rows, 3});
}
