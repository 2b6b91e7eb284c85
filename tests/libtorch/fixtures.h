#pragma once

#include <gmock/gmock.h>
#include <torch/torch.h>

namespace rushlight::fixtures {

inline torch::jit::Module load_model(const std::string& name,
                                     std::optional<torch::Device> device = std::nullopt) {
  return torch::jit::load("tests/libtorch/models/" + name + ".pt", device);
}

inline torch::jit::Module load_script(const std::string& text) {
  std::istringstream in(text);
  return torch::jit::load(in);
}

inline torch::Tensor wave(int64_t rows) {
  return torch::arange(rows * 3, torch::kFloat).sin().view({rows, 3});
}

/// Repeats a step until all that it needs has been compiled.
inline void warm_up(const torch::jit::Module& module, const std::function<void()>& step, int steps = 48) {
  for (int index = 0; index < steps; ++index) {
    step();
    module.wait_for_compiler();
  }
}

}  // namespace rushlight::fixtures

#define EXPECT_CLOSE(a, b) EXPECT_TRUE(torch::allclose(a, b, 1e-4, 1e-6)) << (a) << '\n' << (b)
#define EXPECT_REFUSED(statement, part) \
  EXPECT_THAT([&] { statement; }, testing::ThrowsMessage<c10::NotImplementedError>(testing::HasSubstr(part)))
