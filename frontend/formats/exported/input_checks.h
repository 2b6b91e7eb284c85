#pragma once

#include <map>

#include "frontend/formats/exported/arguments.h"
#include "frontend/formats/exported/guards.h"

namespace rushlight::core::exported {

/// Takes a call's arguments apart, and writes the checks that they are what the graph was exported for.
class InputChecks {
 public:
  /// `declared` are the graph's inputs that come from the caller.
  InputChecks(Json program, std::vector<Argument> declared, Writer& writer);

  /// `tree` must outlive these checks.
  void add_argument(const Tree& tree, Var* value, const std::string& name);
  /// Adds the conditions that PyTorch recorded besides the ranges of sizes. Call it after the last argument.
  void add_guards();

  const Vars& leaves() const { return leaves_; }

 private:
  void require(Var* holds, const std::string& complaint);
  void add_part(const Tree& tree, Var* value, const std::string& name);
  void add_leaf(Var* value, const std::string& name);
  void check_tensor(Var* tensor, const Json& meta, const std::string& name);
  void check_symbolic(Var* size, const Json& symbolic, const std::string& name);

  Json program_;
  std::vector<Argument> declared_;
  Writer& writer_;
  NamedArguments arguments_;
  Vars leaves_;
  std::map<std::string, std::pair<Var*, std::string>> symbols_;  // Each symbol's value, and its source.
};

}  // namespace rushlight::core::exported
