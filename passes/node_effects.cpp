#include "passes/node_effects.h"

#include "runtime/ir/operator.h"
#include "runtime/kernel/backend.h"
#include "runtime/kernel/lowered_nodes.h"

namespace rushlight::core {
namespace {

/// The argument that an operator's lowering gets for `var`: a constant, a size, or a meta tensor.
Value lowering_argument(const Var& var, const Parameter& parameter) {
  if (var.is_made_by(NodeKind::Size) && !parameter.type->is(TypeKind::Scalar))
    return var.node()->payload_as<SizeValue>().size;
  if (var.type->layout) return Tensor::meta(var.layout());
  if (var.constant() != nullptr) return *var.constant();
  if (var.type->is(TypeKind::List)) return {};
  const DType integral = var.type->is(TypeKind::Bool) ? DType::Bool : DType::I64;
  return Tensor::meta(Layout{var.type->is(TypeKind::Float) ? DType::F64 : integral, {}, {}});
}

Values lowering_arguments(const Node& node) {
  Values arguments;
  for (const Var* input : node.inputs())
    arguments.push_back(lowering_argument(*input, node.op->schema.parameters.at(arguments.size())));
  return arguments;
}

}  // namespace

std::optional<Kernel> kernel_of(const Node& node) {
  if (!node.is(NodeKind::Operator) || node.op->lower == nullptr) return std::nullopt;
  const Values arguments = lowering_arguments(node);
  Context context;
  Kernel kernel;
  if (!node.op->lower({*node.op, span_of(arguments), context}, node.output()->layout(), kernel))
    return std::nullopt;
  return kernel;
}

std::optional<NativeKernel> native_kernel_of(const Node& node) {
  // No generated kernel copies complex128, and a parameter cannot be a number that only the running program
  // knows.
  const auto suits = [](const Var* input) {
    return input->type->layout ? !is_complex(input->layout().dtype)
                               : input->constant() != nullptr || input->is_made_by(NodeKind::Size);
  };
  if (!node.is(NodeKind::Operator) || node.op->lower_native == nullptr ||
      !std::ranges::all_of(node.inputs(), suits))
    return std::nullopt;
  const Values arguments = lowering_arguments(node);
  Context context;
  SymbolicLayouts results;
  for (const Var* output : node.outputs()) results.push_back(output->layout());
  NativeKernel kernel = node.op->lower_native({*node.op, span_of(arguments), context}, results);
  return kernel.parameters.size() <= NativeKernel::most_parameters ? std::optional(std::move(kernel))
                                                                   : std::nullopt;
}

std::optional<Scattering> scattering_of(const Node& node) {
  const Value* dim = node.is(NodeKind::Scatter) ? node.find_attribute("dim") : nullptr;
  if (dim == nullptr) return std::nullopt;
  return Scattering{dim->integer(), combination_named(node.attribute("reduce").string())};
}

bool is_product(const Node& node) {
  return node.is(NodeKind::Operator) &&
         (node.op->schema.name == "rl::contract" || node.op->schema.name == "rl::contract_mixed");
}

bool is_plain_copy(const Node& node) {
  if (!node.is(NodeKind::Scatter) || scattering_of(node) || node.input(1)->is_made_by(NodeKind::View))
    return false;
  const SymbolicLayout& layout = node.output()->layout();
  const Window& window = Window::of(node);
  return window.offset.is(0) && same(window.layout, layout) && same(node.input(1)->layout(), layout);
}

bool can_fail(const Node& node) {
  if (node.is(NodeKind::Launch)) return node.payload_as<Launch>().kernel.can_fail();
  if (node.is(NodeKind::Scatter)) return scattering_of(node).has_value();
  if (!node.is(NodeKind::Operator)) {
    return node.is(NodeKind::Guard) || node.is(NodeKind::BindSizes) || node.is(NodeKind::NativeLaunch) ||
           node.is(NodeKind::Save) || node.is(NodeKind::Loop) || node.is(NodeKind::If);
  }
  // The only container operators left are lookups of keys that are known to be there.
  if (node.op->role == Role::Container || node.op->never_fails) return false;
  if (const std::optional<Kernel> kernel = kernel_of(node)) return kernel->can_fail();
  const std::optional<NativeKernel> native = native_kernel_of(node);
  return !native || native->can_fail;
}

bool writes_state(const Node& node) {
  if (node.op == nullptr) return node.is(NodeKind::SetAttr) || node.is(NodeKind::KeepWrites);
  return node.op->role == Role::WritesGenerator || node.op->role == Role::Host ||
         (node.op->role == Role::Effect && node.op->schema.parameters[0].written);
}

bool holds_its_inputs(const Node& node) {
  return node.is(NodeKind::View) || node.is(NodeKind::Alias) || node.is(NodeKind::ListConstruct) ||
         node.is(NodeKind::TupleConstruct) || node.is(NodeKind::DictConstruct);
}

}  // namespace rushlight::core
