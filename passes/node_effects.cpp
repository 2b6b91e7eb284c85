#include "passes/node_effects.h"

#include "runtime/ir/operator.h"
#include "runtime/kernel/backend.h"

namespace rushlight::core {
namespace {

/// The argument that an operator's lowering gets for `var`: a constant, a size's stand-in, or a meta tensor.
Value stand_in(const Var& var, const Parameter& parameter) {
  if (var.is_made_by(NodeKind::Size) && !parameter.type->is(TypeKind::Scalar))
    return var.node()->attribute("stand_in");
  if (var.type->layout) return Tensor::meta(var.layout());
  if (var.constant() != nullptr) return *var.constant();
  if (var.type->is(TypeKind::List)) return {};
  const DType integral = var.type->is(TypeKind::Bool) ? DType::Bool : DType::I64;
  return Tensor::meta({var.type->is(TypeKind::Float) ? DType::F64 : integral, {}, {}});
}

}  // namespace

std::optional<Kernel> kernel_of(const Node& node) {
  if (!node.is(NodeKind::Operator) || node.op->lower == nullptr) return std::nullopt;
  Values arguments;
  for (const Var* input : node.inputs())
    arguments.push_back(stand_in(*input, node.op->schema.parameters.at(arguments.size())));
  Context context;
  Kernel kernel;
  if (!node.op->lower({*node.op, span_of(arguments), context}, node.output()->layout(), kernel))
    return std::nullopt;
  return kernel;
}

bool can_fail(const Node& node) {
  if (node.is(NodeKind::Launch)) return node.payload_as<Launch>().kernel.can_fail();
  if (!node.is(NodeKind::Operator)) return node.is(NodeKind::Guard) || node.is(NodeKind::BindSizes);
  // The only container operators left are lookups of keys that are known to be there.
  if (node.op->role == Role::Container || node.op->never_fails) return false;
  const std::optional<Kernel> kernel = kernel_of(node);
  return !kernel || kernel->can_fail();
}

bool writes_state(const Node& node) {
  return node.is(NodeKind::SetAttr) ||
         (node.op != nullptr && (node.op->role == Role::WritesGenerator || node.op->role == Role::Host));
}

bool holds_its_inputs(const Node& node) {
  return node.is(NodeKind::View) || node.is(NodeKind::Alias) || node.is(NodeKind::ListConstruct) ||
         node.is(NodeKind::TupleConstruct) || node.is(NodeKind::DictConstruct);
}

}  // namespace rushlight::core
