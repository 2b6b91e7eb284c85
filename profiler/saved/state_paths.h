#pragma once

#include <map>
#include <set>

#include "runtime/value/containers.h"

namespace rushlight::core {

/// The parts of a module's state that have stopped being constants, by their paths.
struct Thaws {
  std::set<std::string> assigned;  ///< Attributes.
  std::set<std::string> written;   ///< Tensors, lists and dicts.

  friend bool operator==(const Thaws&, const Thaws&) = default;
};

/// Names all that a module holds, as in "encoder.0.weight". The module itself is "".
class StatePaths {
 public:
  explicit StatePaths(const Value& root) { visit(root, "", 0); }

  /// None if there is nothing there.
  Value find(const std::string& path) const;
  /// The path of the frozen value with this identity.
  std::optional<std::string> path_of(uint64_t identity) const;

  const Thaws& thaws() const { return thaws_; }
  /// Thaws the same parts in this module, and skips paths that it lacks. No value changes.
  void thaw(const Thaws& thaws) const;

 private:
  void visit(const Value& value, const std::string& path, int depth);

  std::map<std::string, Value> values_;
  std::map<std::string, std::pair<Object*, size_t>> slots_;
  std::map<uint64_t, std::string> paths_;
  std::set<const Counted*> seen_;
  Thaws thaws_;
};

}  // namespace rushlight::core
