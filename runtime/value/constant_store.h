#pragma once

#include <map>

#include "runtime/value/weight.h"

namespace rushlight::core {

/// Keeps one copy of each constant that the compiler has computed for a model, however many versions use it.
/// Any thread may call it.
class ConstantStore {
 public:
  /// Takes a tensor that owns its storage. Returns a frozen one with the same elements.
  TensorRef intern(Tensor& computed);

  const std::shared_ptr<Budget> budget = std::make_shared<Budget>();

 private:
  std::mutex mutex_;
  std::multimap<size_t, std::weak_ptr<Weight>> by_hash_;
};

}  // namespace rushlight::core
