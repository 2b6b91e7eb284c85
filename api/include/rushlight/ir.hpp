// Graphs, their profiles, and passes of the host's own. docs/experiments.md has an example.
#pragma once

#include "rushlight.hpp"

namespace rushlight {
namespace core {
class Block;
class Node;
class Var;
struct PassRun;
}  // namespace core

namespace ir {

/// What the profile has seen of one value since the last version was compiled.
struct Facts {
  uint64_t runs = 0;
  uint64_t nones = 0;
  uint64_t undefined = 0;  ///< Undefined tensors.
  uint64_t trues = 0;
  // Each of these is set if it was the same in every run.
  std::optional<DType> dtype;
  std::optional<std::vector<int64_t>> sizes, strides;
  std::optional<Value> value;  ///< A number or a string.
};

/// A callback that sees a value in each profiled run. Attach it with Var::observe.
class RUSHLIGHT_API Observer {
 public:
  virtual ~Observer() = default;
  /// Gets the value in each profiled run. To keep a tensor, clone it.
  virtual void see(const Value& value) = 0;
};

class Node;

/// A value in a graph. Like Node and Graph, it is a handle that lasts until the pass returns.
class RUSHLIGHT_API Var {
 public:
  /// As in the script; may be empty.
  std::string name() const;
  /// Such as "Tensor" or "List[int]".
  std::string type() const;
  /// Nothing for a parameter.
  std::optional<Node> producer() const;
  std::vector<Node> users() const;
  std::optional<Value> constant() const;
  Facts facts() const;

  /// In `instrument` only. False for what is never profiled: constants, modules and unused values.
  bool observe(std::shared_ptr<Observer> observer) const;
  /// The observer that this pass has attached to the value, if any.
  std::shared_ptr<Observer> observer() const;

  /// In `rewrite` only. Compiles the version for this very number, string or tensor, behind a guard, so a
  /// wrong guess costs only time. A tensor is assumed only if it comes from outside the graph.
  void assume(const Value& value) const;

  bool operator==(const Var& other) const { return var_ == other.var_; }

 private:
  friend struct core::PassRun;
  Var(core::Var& var, core::PassRun& run) : var_(&var), run_(&run) {}

  core::Var* var_;
  core::PassRun* run_;
};

class RUSHLIGHT_API Node {
 public:
  /// Such as "aten::add" or "prim::If".
  std::string kind() const;
  /// An operator has one for each argument in its schema, defaults included.
  std::vector<Var> inputs() const;
  std::vector<Var> outputs() const;
  /// "file:line in function".
  std::string source() const;
  /// How often it ran while profiled.
  uint64_t runs() const;

  /// In `rewrite` only. Replaces an operator by a script function of its inputs. For example:
  /// "def f(x: Tensor): return x * x". Nothing checks that the two give the same result.
  void replace(std::string_view script) const;

 private:
  friend struct core::PassRun;
  Node(core::Node& node, core::PassRun& run) : node_(&node), run_(&run) {}

  core::Node* node_;
  core::PassRun* run_;
};

/// A method with its calls inlined, or a region of one.
class RUSHLIGHT_API Graph {
 public:
  /// A method's first parameter is its module.
  std::vector<Var> parameters() const;
  std::vector<Var> results() const;
  /// In order, those in branches and loops included.
  std::vector<Node> nodes() const;
  std::string text() const;

 private:
  friend struct core::PassRun;
  Graph(core::Block& graph, core::PassRun& run) : graph_(&graph), run_(&run) {}

  core::Block* graph_;
  core::PassRun* run_;
};

/// Goes into `Options::passes`. The passes and observers of one module never run at the same time, though any
/// thread may run them. They must not call the module.
class RUSHLIGHT_API Pass {
 public:
  virtual ~Pass() = default;
  /// For traces and messages.
  virtual std::string name() const = 0;
  /// Sees each method once, before it runs.
  virtual void instrument(const Graph& /*graph*/) {}
  /// Changes a copy of the graph before each version is compiled from it. If it throws, that graph stays
  /// interpreted.
  virtual void rewrite(const Graph& /*graph*/) {}
};

}  // namespace ir
}  // namespace rushlight
