#pragma once

#include <string>
#include <vector>

#include "runtime/ir/function.h"

namespace rushlight::core {

/// Calls an object's `__getstate__`.
using GetState = std::function<Value(const Function& method, const Value& object)>;

struct Pickled {
  std::string bytes;
  /// The pickle names each by its position.
  std::vector<Ref<Storage>> storages;
};

/// Pickles a value as torch.jit.save does. What is shared stays shared.
Pickled pickle_for_torchscript(const Value& root, const GetState& get_state);

}  // namespace rushlight::core
