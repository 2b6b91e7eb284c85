#pragma once

#include <rushlight/rushlight.hpp>

#include "tests/frontend/formats/test_archive.h"

namespace rushlight::fixtures {

using Floats = std::vector<float>;

inline Module load(const std::string& bytes, Options options = {}) {
  options.background_compile = false;
  return Module::load_from_memory(bytes.data(), bytes.size(), options);
}

inline Tensor tensor_of(const Floats& elements) {
  return Tensor::borrow(elements.data(), {static_cast<int64_t>(elements.size())}).clone();
}

inline Floats floats_in(const Value& value) {
  const Tensor tensor = value.to_tensor().contiguous();
  return {tensor.data<float>(), tensor.data<float>() + tensor.numel()};
}

/// A module with a weight that it reads through a list, a running total, a slot for its last
/// argument, and a submodule.
inline std::string stateful_model() {
  Archive archive(R"(class M(Module):
  __parameters__ = ["weight", ]
  __buffers__ = ["total", ]
  weight : Tensor
  weights : List[Tensor]
  total : Tensor
  last : Tensor
  training : bool
  inner : __torch__.Inner
  def forward(self: __torch__.M, x: Tensor) -> Tensor:
    return (self.inner).forward(torch.mul(x, (self.weights)[0]))
  def accumulate(self: __torch__.M, x: Tensor) -> Tensor:
    return torch.clone(torch.add_(self.total, x))
  def keep(self: __torch__.M, x: Tensor, then_fail: bool=False) -> Tensor:
    previous = self.last
    self.last = torch.slice(x, 0, 1)
    if then_fail:
      ops.prim.RaiseException("as asked")
    return previous
  def get_weight(self: __torch__.M) -> Tensor:
    return self.weight
  def get_constant(self: __torch__.M) -> Tensor:
    return CONSTANTS.c0
class Inner(Module):
  __parameters__ = []
  __buffers__ = []
  training : bool
  gain : float
  def forward(self: __torch__.Inner, x: Tensor) -> Tensor:
    if self.training:
      y = torch.neg(x)
    else:
      y = torch.mul(x, self.gain)
    return y
)");
  using namespace pickle;
  archive.set_root({{"weight", archive.tensor({2}, {2, 3}) + put(1)},
                    {"weights", list(get(1))},
                    {"total", archive.tensor({2}, {0, 0})},
                    {"last", archive.tensor({1}, {0})},
                    {"training", boolean(false)},
                    {"inner", object("Inner", dict({{"training", boolean(false)}, {"gain", real(1)}}))}});
  archive.files["constants/0"] = bytes_of<float>({7});
  archive.files["constants.pkl"] = file(tuple(tensor(storage("0", 1), 0, {1}, {1})));
  archive.files["extra/rate"] = "16000";
  return archive.bytes();
}

}  // namespace rushlight::fixtures
