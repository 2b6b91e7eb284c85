#pragma once

#include <unordered_map>

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// What a local name stands for: a value, a function, or nothing.
struct Binding {
  Var* var = nullptr;
  TypePtr refined{};  ///< A narrower type than the value's own, which a test has proved.
  const Function* function = nullptr;

  bool is_bound() const { return var != nullptr || function != nullptr; }
  const TypePtr& type() const { return refined ? refined : var->type; }
};

/// A function's local names. Keeps a log of its changes, so that leaving a block costs no more than
/// the block's own assignments. The names must outlive it.
class Environment {
 public:
  using Mark = size_t;
  /// Names with their last bindings, in the order in which they were first set.
  using Changes = std::vector<std::pair<std::string_view, Binding>>;

  const Binding& find(std::string_view name) const;
  void set(std::string_view name, Binding binding);

  Mark mark() const { return log_.size(); }
  /// Undoes and returns all that was set since the mark.
  Changes roll_back(Mark mark);

 private:
  std::unordered_map<std::string_view, Binding> bindings_;
  Changes log_;  // Holds the bindings that were replaced.
};

}  // namespace rushlight::core
