#include "runtime/ir/graph.h"

#include "runtime/support/interruption.h"
#include "runtime/support/stack.h"

namespace rushlight::core {
namespace {

void erase_var(Vars& vars, std::vector<std::unique_ptr<Var>>& owned, size_t index) {
  ensure(vars.at(index)->uses().empty(), "a value that is in use was erased");
  vars.erase(vars.begin() + static_cast<ptrdiff_t>(index));
  owned.erase(owned.begin() + static_cast<ptrdiff_t>(index));
}

void collect_nodes(const Block& block, std::vector<Node*>& found) {
  for (Node* node : block.nodes()) {
    found.push_back(node);
    for (const auto& inner : node->blocks()) collect_nodes(*inner, found);
  }
}

}  // namespace

Block* Var::block() const { return node_ != nullptr ? node_->owner() : block_; }

void Var::replace_uses_with(Var* other) {
  while (other != this && !uses_.empty()) uses_.back().user->set_input(uses_.back().index, other);
}

bool Var::is_made_by(NodeKind kind) const { return node_ != nullptr && node_->is(kind); }

const Value* Var::constant() const {
  return is_made_by(NodeKind::Constant) ? &node_->attribute("value") : nullptr;
}

const SymbolicLayout& Var::layout() const {
  ensure(type->layout.has_value(), "a tensor's layout is not known");
  return *type->layout;
}

std::string TypePayload::summary() const { return "types=[" + to_string(*type) + "]"; }

Node::Node(NodeKind given, Block* owner) : kind(given), owner_(owner) {}
Node::~Node() = default;

void Node::add_input(Var* var) {
  use_positions_.push_back(var->uses_.size());
  var->uses_.push_back({this, inputs_.size()});
  inputs_.push_back(var);
}

void Node::forget_use(size_t index) {
  auto& uses = inputs_[index]->uses_;
  const Use last = uses.back();
  uses[use_positions_[index]] = last;
  last.user->use_positions_[last.index] = use_positions_[index];
  uses.pop_back();
}

void Node::set_input(size_t index, Var* var) {
  forget_use(index);
  use_positions_[index] = var->uses_.size();
  var->uses_.push_back({this, index});
  inputs_[index] = var;
}

void Node::set_inputs(const Vars& vars) {
  ensure(&vars != &inputs_, "a node's inputs were replaced by themselves");
  for (size_t index = 0; index < inputs_.size(); ++index) forget_use(index);
  inputs_.clear();
  use_positions_.clear();
  for (Var* var : vars) add_input(var);
}

void Node::erase_input(size_t index) {
  Vars rest = inputs_;
  rest.erase(rest.begin() + static_cast<ptrdiff_t>(index));
  set_inputs(rest);
}

Var* Node::add_output(TypePtr type) {
  owned_outputs_.push_back(std::make_unique<Var>(this, nullptr, std::move(type)));
  return outputs_.emplace_back(owned_outputs_.back().get());
}

void Node::erase_output(size_t index) { erase_var(outputs_, owned_outputs_, index); }

Block& Node::add_block() { return *blocks_.emplace_back(std::make_unique<Block>(this)); }

const Value* Node::find_attribute(std::string_view key) const {
  for (const auto& [known, value] : attributes) {
    if (known == key) return &value;
  }
  return nullptr;
}

const Value& Node::attribute(std::string_view key) const {
  const Value* value = find_attribute(key);
  ensure(value != nullptr, "a node lacks an attribute");
  return *value;
}

Node& Node::set_attribute(std::string key, Value value) {
  std::erase_if(attributes, [&](const auto& attribute) { return attribute.first == key; });
  attributes.emplace_back(std::move(key), std::move(value));
  return *this;
}

void Node::drop_inputs_deeply() {
  set_inputs({});
  for (const auto& inner : blocks_) {
    for (Node& node : inner->nodes_) node.drop_inputs_deeply();
  }
}

void Node::erase() {
  Interruption::poll_current();
  for (const Var* var : outputs_) ensure(var->uses().empty(), "a node that is in use was erased");
  drop_inputs_deeply();
  owner_->nodes_.erase(place_);
}

void Node::move_before(Node& position) {
  position.owner_->nodes_.splice(position.place_, owner_->nodes_, place_);
  owner_ = position.owner_;
}

Block::Block(Node* owner) : owner_(owner) {
  Node& last = nodes_.emplace_back(NodeKind::Return, this);
  last.place_ = nodes_.begin();
}

Block::~Block() = default;

Var* Block::add_parameter(TypePtr type, std::string name) {
  owned_parameters_.push_back(std::make_unique<Var>(nullptr, this, std::move(type)));
  owned_parameters_.back()->name = std::move(name);
  return parameters_.emplace_back(owned_parameters_.back().get());
}

void Block::erase_parameter(size_t index) { erase_var(parameters_, owned_parameters_, index); }

std::vector<Node*> Block::nodes() const {
  check_stack();  // Every recursion over blocks or calls comes through here.
  Interruption::poll_current();
  std::vector<Node*> found;
  found.reserve(nodes_.size());
  for (Node& node : nodes_) found.push_back(&node);
  found.pop_back();
  return found;
}

std::vector<Node*> Block::all_nodes() const {
  std::vector<Node*> found;
  collect_nodes(*this, found);
  return found;
}

Node& Block::insert(NodeKind kind, Node& before) {
  Interruption::poll_current();
  const auto place = nodes_.emplace(before.place_, kind, this);
  place->place_ = place;
  return *place;
}

}  // namespace rushlight::core
