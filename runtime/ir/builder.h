#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Maps the values of an original to those of its copy.
using VarMap = std::unordered_map<const Var*, Var*>;

/// Inserts nodes, in order, before one position.
class Builder {
 public:
  explicit Builder(Node& before, LocationPtr where = nullptr)
      : location(std::move(where)), before_(&before) {}
  explicit Builder(Block& block, LocationPtr where = nullptr) : Builder(block.end(), std::move(where)) {}

  Node& add(NodeKind kind, const Vars& inputs = {}, const std::vector<TypePtr>& outputs = {});
  /// Adds a node with one output and returns that.
  Var* make(NodeKind kind, const Vars& inputs, TypePtr type) {
    return add(kind, inputs, {std::move(type)}).output();
  }
  Node& apply(const Operator& op, const Vars& inputs, const std::vector<TypePtr>& outputs);
  /// Lists and dicts are built from their items, so that each run gets its own.
  Var* constant(const Value& value, TypePtr type = nullptr);

  /// Copies a node with its blocks and location. Inputs that `map` lacks stay as they are.
  Node& copy(const Node& node, VarMap& map);
  /// Copies a block's nodes, with `arguments` for its parameters, and returns its results.
  Vars copy_body(const Block& block, const Vars& arguments, VarMap& map);

  /// Given to each new node.
  LocationPtr location;

 private:
  Node* before_;
};

std::unique_ptr<Graph> copy_graph(const Graph& graph);

}  // namespace rushlight::core
