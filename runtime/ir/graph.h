#pragma once

// The graph IR: SSA with nested blocks, as in TorchScript. node_kind.h lists the kinds of node.

#include <list>
#include <memory>
#include <unordered_map>
#include <vector>

#include "runtime/ir/node_kind.h"
#include "runtime/ir/source.h"
#include "runtime/ir/type.h"

namespace rushlight::core {

class Block;
class Function;
class Node;
struct Operator;

struct Use {
  Node* user;
  size_t index;
};

/// An SSA value: a node's output or a block's parameter.
class Var {
 public:
  Var(Node* node, Block* block, TypePtr given) : type(std::move(given)), node_(node), block_(block) {}

  /// Null for a parameter.
  Node* node() const { return node_; }
  /// The block that defines it.
  Block* block() const;
  /// In no particular order.
  std::span<const Use> uses() const { return {uses_.data(), uses_.size()}; }
  void replace_uses_with(Var* other);
  bool is_made_by(NodeKind kind) const;
  /// The value of a prim::Constant; null for anything else.
  const Value* constant() const;
  /// The dtype, sizes and strides. Only for a tensor in a specialized graph.
  const SymbolicLayout& layout() const;

  TypePtr type;
  std::string name;  ///< For the printer; may be empty or repeat.

 private:
  friend class Node;
  Node* node_;
  Block* block_;
  SmallVector<Use, 2> uses_;
};

using Vars = std::vector<Var*>;

/// Data on a node that cannot be an attribute, such as a profile record, a guard's facts or a kernel. Copies
/// of the node share it.
class Payload {
 public:
  virtual ~Payload() = default;
  /// Printed among the node's attributes, as `key=value, ...`.
  virtual std::string summary() const = 0;
  /// Printed under the node, indented.
  virtual std::string details() const { return {}; }
};

/// The type that prim::isinstance asks about.
struct TypePayload final : Payload {
  explicit TypePayload(TypePtr given) : type(std::move(given)) {}
  std::string summary() const override;
  TypePtr type;
};

class Node {
 public:
  Node(NodeKind given, Block* owner);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  bool is(NodeKind other) const { return kind == other; }
  Block* owner() const { return owner_; }

  const Vars& inputs() const { return inputs_; }
  Var* input(size_t index = 0) const { return inputs_.at(index); }
  void add_input(Var* var);
  void set_input(size_t index, Var* var);
  void set_inputs(const Vars& vars);
  void erase_input(size_t index);

  const Vars& outputs() const { return outputs_; }
  Var* output(size_t index = 0) const { return outputs_.at(index); }
  Var* add_output(TypePtr type);
  /// It must have no uses.
  void erase_output(size_t index);

  const std::vector<std::unique_ptr<Block>>& blocks() const { return blocks_; }
  Block& block(size_t index = 0) const { return *blocks_.at(index); }
  Block& add_block();

  using Attributes = std::vector<std::pair<std::string, Value>>;
  /// Null where there is none.
  const Value* find_attribute(std::string_view key) const;
  const Value& attribute(std::string_view key) const;
  Node& set_attribute(std::string key, Value value);

  template <class T>
  T& payload_as() const {
    auto* found = dynamic_cast<T*>(payload.get());
    ensure(found != nullptr, "a node lacks its payload");
    return *found;
  }

  /// Takes the node out of its block and frees it. Its outputs must have no uses.
  void erase();
  /// `position` may lie in another block.
  void move_before(Node& position);

  NodeKind kind;
  const Operator* op = nullptr;
  const Function* callee = nullptr;
  Attributes attributes;
  std::shared_ptr<Payload> payload;
  LocationPtr location;

 private:
  friend class Block;
  friend class Var;
  void forget_use(size_t index);
  void drop_inputs_deeply();

  Block* owner_;
  std::list<Node>::iterator place_;
  Vars inputs_;
  std::vector<size_t> use_positions_;  // For each input, this node's index in its use list.
  Vars outputs_;
  std::vector<std::unique_ptr<Var>> owned_outputs_;
  std::vector<std::unique_ptr<Block>> blocks_;
};

class Block {
 public:
  explicit Block(Node* owner = nullptr);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  /// Null for a graph.
  Node* owner() const { return owner_; }

  const Vars& parameters() const { return parameters_; }
  Var* add_parameter(TypePtr type, std::string name = {});
  /// It must have no uses.
  void erase_parameter(size_t index);

  /// The nodes in order, without the Return. A copy, so the block may change while it is walked.
  std::vector<Node*> nodes() const;
  /// The same, with each node followed by those of its blocks.
  std::vector<Node*> all_nodes() const;
  /// The Return. Inserting before it appends to the block.
  Node& end() const { return nodes_.back(); }
  const Vars& results() const { return end().inputs(); }
  void add_result(Var* var) { end().add_input(var); }

  Node& insert(NodeKind kind, Node& before);

 private:
  friend class Node;
  Node* owner_;
  Vars parameters_;
  std::vector<std::unique_ptr<Var>> owned_parameters_;
  mutable std::list<Node> nodes_;
};

/// How many blocks enclose this one, or the one that defines the value.
inline int depth_of(const Block& block) {
  return block.owner() == nullptr ? 0 : depth_of(*block.owner()->owner()) + 1;
}
inline int depth_of(const Var& var) { return depth_of(*var.block()); }

/// A graph is its outermost block.
using Graph = Block;

}  // namespace rushlight::core
