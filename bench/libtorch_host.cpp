// The least that a program needs to run a model with libtorch, for footprint.py to compare with.
//
//   libtorch_host MODEL SIZE...

#include <torch/script.h>

#include <iostream>

int main(int argc, char** argv) {
  std::vector<int64_t> sizes;
  for (int i = 2; i < argc; ++i) sizes.push_back(std::stoll(argv[i]));
  const torch::NoGradGuard no_gradients;
  torch::jit::Module module = torch::jit::load(argv[1]);
  std::cout << module.forward({torch::randn(sizes)}) << '\n';
}
