#pragma once

#include <functional>
#include <string>

#include "runtime/value/containers.h"

namespace rushlight::core {

/// What a global name in a pickle refers to. An empty member forbids the pickle that use of the name.
struct PickleGlobal {
  Value value{};
  std::function<Value(const Value& argument)> call{};
  /// Makes a blank object, which `build` then fills and returns. Or it gives None, which `build` replaces.
  std::function<Value()> instantiate{};
  std::function<Value(const Value& object, const Value& state)> build{};
};

/// The callbacks through which a pickle reaches anything outside itself.
struct PickleWorld {
  /// Fails for a name that is not allowed.
  std::function<PickleGlobal(const std::string& qualified_name)> find_global;
  std::function<Value(const Value& id)> find_persistent;
};

/// Reads a pickle of protocol 2. The result has no cycles, and its depth and its size (counting a
/// shared part each time) are bounded, so it is safe to walk recursively.
Value unpickle(std::string_view bytes, const PickleWorld& world);

}  // namespace rushlight::core
