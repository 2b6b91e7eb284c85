#include "runtime/ir/verifier.h"

#include "runtime/ir/function.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/text/printer.h"
#include "runtime/ir/typing.h"

namespace rushlight::core {
namespace {

constexpr size_t any_number = SIZE_MAX;

void require(bool holds, std::string_view complaint) {
  if (!holds) fail("{}", complaint);
}

void require_count(size_t count, size_t wanted, std::string_view what) {
  if (wanted != any_number && count != wanted) fail("has {} {} instead of {}", count, what, wanted);
}

void require_arity(const Node& node, size_t inputs, size_t outputs) {
  require_count(node.inputs().size(), inputs, "inputs");
  require_count(node.outputs().size(), outputs, "outputs");
}

void require_type(const Var* var, const TypePtr& wanted) {
  // A use that expects Never is unreachable, so any type is accepted there.
  if (wanted->is(TypeKind::Never) || suits(*var->type, wanted)) return;
  fail("has {} where {} is needed", ir_text_of(*var->type), ir_text_of(*wanted));
}

void require_types(std::span<Var* const> vars, const std::vector<TypePtr>& wanted) {
  require_count(vars.size(), wanted.size(), "values");
  for (size_t index = 0; index < vars.size(); ++index) require_type(vars[index], wanted[index]);
}

const Type& require_kind(const Var* var, TypeKind kind) {
  if (!var->type->is(kind)) fail("cannot work with {}", ir_text_of(*var->type));
  return *var->type;
}

const Value& require_attribute(const Node& node, std::string_view key) {
  const Value* value = node.find_attribute(key);
  if (value == nullptr) fail("lacks the attribute '{}'", key);
  return *value;
}

void check_arguments(const Node& node, const Schema& schema) {
  if (!schema.variadic || node.inputs().size() < schema.parameters.size()) {
    require_count(node.inputs().size(), schema.parameters.size(), "inputs");
  }
  for (size_t index = 0; index < schema.parameters.size(); ++index) {
    require_type(node.input(index), schema.parameters[index].type);
  }
}

void check_operator(const Node& node) {
  require(node.op != nullptr, "names no operator");
  const Schema& schema = node.op->schema;
  check_arguments(node, schema);
  require_arity(node, any_number, schema.results.size());
  for (size_t index = 0; index < schema.results.size(); ++index) {
    const Var* output = node.output(index);
    if (!is_subtype(*schema.results[index], *output->type)) require_type(output, schema.results[index]);
  }
}

void check_if(const Node& node) {
  require_types(node.inputs(), {Type::of(TypeKind::Bool)});
  for (const auto& block : node.blocks()) {
    require(block->parameters().empty(), "has a block with parameters");
    require_types(block->results(), types_of(node.outputs()));
  }
}

void check_loop(const Node& node) {
  const Block& body = node.block();
  const size_t carried = node.outputs().size();
  require_count(node.inputs().size(), carried + 2, "inputs");
  require_count(body.parameters().size(), carried + 1, "block parameters");
  require_type(node.input(0), Type::of(TypeKind::Int));
  require_kind(body.parameters()[0], TypeKind::Int);
  std::vector<TypePtr> state = types_of(body.parameters());
  state[0] = Type::of(TypeKind::Bool);
  require_types(std::span(node.inputs()).subspan(1), state);
  require_types(body.results(), state);
  require_types(std::span(body.results()).subspan(1), types_of(node.outputs()));
}

const TypePtr& attribute_type(const Node& node) {
  const Type& owner = require_kind(node.input(), TypeKind::Class);
  const std::string& name = require_attribute(node, "name").string();
  const std::optional<size_t> slot = owner.find_field(name);
  if (!slot) fail("names the attribute '{}', which {} lacks", name, owner.name);
  return owner.fields[*slot].type;
}

void check_construction(const Node& node, TypeKind kind) {
  require_arity(node, any_number, 1);
  const std::vector<TypePtr>& parts = require_kind(node.output(), kind).parts;
  if (kind == TypeKind::Tuple) return require_types(node.inputs(), parts);
  require(node.inputs().size() % parts.size() == 0, "has a key without a value");
  for (size_t index = 0; const Var* input : node.inputs()) require_type(input, parts[index++ % parts.size()]);
}

void check_constant(const Node& node) {
  require_arity(node, 0, 1);
  const Value& value = require_attribute(node, "value");
  require(conforms(value, *node.output()->type), "holds a value of another type than its output's");
}

void check_tensor_node(const Node& node, size_t inputs) {
  require_arity(node, inputs, 1);
  for (const Var* input : node.inputs()) require_type(input, Type::of(TypeKind::Tensor));
  require_kind(node.output(), TypeKind::Tensor);
}

void check_signature(const Node& node) {
  switch (node.kind) {
    case NodeKind::Operator: return check_operator(node);
    case NodeKind::Missing: require_attribute(node, "name").string(); return;
    case NodeKind::Return: fail("stands in the middle of a block");
    case NodeKind::Constant: return check_constant(node);
    case NodeKind::Uninitialized: return require_arity(node, 0, 1);
    case NodeKind::Cast: return require_arity(node, 1, 1);
    case NodeKind::IsInstance:
      require(dynamic_cast<const TypePayload*>(node.payload.get()) != nullptr, "names no type");
      require_arity(node, 1, 1);
      return require_type(node.output(), Type::of(TypeKind::Bool));
    case NodeKind::If: return check_if(node);
    case NodeKind::Loop: return check_loop(node);
    case NodeKind::Call:
      require(node.callee != nullptr, "has no function to call");
      check_arguments(node, node.callee->schema());
      return require_arity(node, any_number, 1);
    case NodeKind::CallMethod:
      require_attribute(node, "name").string();
      require(!node.inputs().empty(), "has no object");
      return require_arity(node, any_number, 1);
    case NodeKind::CreateObject:
      require_arity(node, 0, 1);
      require_kind(node.output(), TypeKind::Class);
      return;
    case NodeKind::GetAttr:
      require_arity(node, 1, 1);
      attribute_type(node);
      return;
    case NodeKind::SetAttr:
      require_arity(node, 2, 0);
      return require_type(node.input(1), attribute_type(node));
    case NodeKind::TupleConstruct: return check_construction(node, TypeKind::Tuple);
    case NodeKind::ListConstruct: return check_construction(node, TypeKind::List);
    case NodeKind::DictConstruct: return check_construction(node, TypeKind::Dict);
    case NodeKind::TupleUnpack:
      require_arity(node, 1, any_number);
      if (node.input()->type->is(TypeKind::Never)) return;
      return require_arity(node, 1, require_kind(node.input(), TypeKind::Tuple).parts.size());
    case NodeKind::TupleIndex:
      require_arity(node, 2, 1);
      return require_type(node.input(1), Type::of(TypeKind::Int));
    case NodeKind::ListUnpack: return require_types(node.inputs(), {Type::list(Type::of(TypeKind::Any))});
    case NodeKind::Profile:
    case NodeKind::ProfileValue:
      require(node.inputs().size() <= 1, "has more than one input");
      return require_types(node.inputs(), types_of(node.outputs()));
    case NodeKind::TypeCheck: return require_types(node.outputs(), {Type::of(TypeKind::Bool)});
    case NodeKind::View:
    case NodeKind::Alias:
    case NodeKind::Own: return check_tensor_node(node, 1);
    case NodeKind::Scatter: return check_tensor_node(node, node.find_attribute("dim") != nullptr ? 3 : 2);
    case NodeKind::Save: return require_arity(node, node.find_attribute("dim") != nullptr ? 2 : 1, 0);
    case NodeKind::KeepWrites: return require_arity(node, 0, 0);
    case NodeKind::Allocate:
    case NodeKind::ArenaSlot: return check_tensor_node(node, 0);
    case NodeKind::Commit: return require_arity(node, 2, any_number);
    case NodeKind::Size: return require_arity(node, 1, 1);
    case NodeKind::AutoFunctionalized:
    case NodeKind::BindSizes:
    case NodeKind::Region:
    case NodeKind::Guard:
    case NodeKind::Fallback:
    case NodeKind::Launch:
    case NodeKind::NativeLaunch:
    case NodeKind::Sweep:
    case NodeKind::Replay: return;
  }
}

size_t block_count_of(NodeKind kind) {
  if (kind == NodeKind::If) return 2;
  return kind == NodeKind::Loop || kind == NodeKind::Sweep ? 1 : 0;
}

class Verifier {
 public:
  std::string find_fault(const Graph& graph) {
    try {
      check_block(graph);
      return {};
    } catch (const Error& error) {
      return describe(error.what());
    }
  }

 private:
  std::string describe(std::string_view complaint) const {
    if (current_ == nullptr) return fmt::format("the graph {}", complaint);
    const std::string_view name =
        current_->op != nullptr ? current_->op->schema.name : name_of(current_->kind);
    const std::string place = current_->location ? to_string(*current_->location) + ": " : "";
    return fmt::format("{}{} {}", place, name, complaint);
  }

  void define(const Vars& vars) {
    for (const Var* var : vars) {
      require(var->type != nullptr, "defines a value without a type");
      unmet_uses_[var] = var->uses().size();
    }
  }

  void use_inputs(const Node& node) {
    current_ = &node;
    for (const Var* input : node.inputs()) {
      const auto found = unmet_uses_.find(input);
      require(found != unmet_uses_.end(), "uses a value that is not defined at that point");
      --found->second;
    }
  }

  void retire(const Vars& vars) {
    for (const Var* var : vars) {
      current_ = var->node() != nullptr ? var->node() : var->block()->owner();
      require(unmet_uses_.extract(var).mapped() == 0, "defines a value that is used outside its scope");
    }
  }

  void check_block(const Block& block) {
    const std::vector<Node*> nodes = block.nodes();
    define(block.parameters());
    for (const Node* node : nodes) {
      use_inputs(*node);
      require(node->owner() == &block, "lies in another block than it thinks");
      require_count(node->blocks().size(), block_count_of(node->kind), "blocks");
      for (const auto& inner : node->blocks()) check_block(*inner);
      current_ = node;
      define(node->outputs());
      check_signature(*node);
    }
    use_inputs(block.end());
    for (const Node* node : nodes) retire(node->outputs());
    retire(block.parameters());
  }

  const Node* current_ = nullptr;
  /// For each value in scope, how many of its uses the walk has not reached yet.
  std::unordered_map<const Var*, size_t> unmet_uses_;
};

}  // namespace

std::string find_fault(const Graph& graph) { return Verifier().find_fault(graph); }

}  // namespace rushlight::core
