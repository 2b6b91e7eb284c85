#include "interpreter/on_device.h"

#include <algorithm>
#include <bit>

#include "operators/elementwise/copy.h"
#include "operators/indexing/gather_scatter.h"
#include "runtime/kernel/accelerator.h"

namespace rushlight::core {
namespace {

using Kind = DeviceOperand::Kind;

/// Buffer i is `buffers[i]`, a tensor or a number. The last one is written.
bool launch(Kernel kernel, const Values& buffers, Context& context) {
  const Shape kept = exact(kernel.kept_extents());
  if (std::ranges::count(kept, 0) > 0) return true;
  Accelerator& accelerator = *context.accelerator;
  SmallVector<DeviceOperand, 6> operands(buffers.size());
  operands.back() = {Kind::Address, buffers.back().tensor().edit_on(accelerator)};
  for (size_t index = 0; index + 1 < buffers.size(); ++index) {
    const Value& buffer = buffers[index];
    if (buffer.is_tensor()) operands[index] = {Kind::Address, buffer.tensor().data_on(accelerator)};
    if (buffer.is_number()) operands[index] = {Kind::Number, bits_of_number(buffer)};
  }
  simplify_axes(kernel);
  ++context.counters.kernel_launches;
  return accelerator.run(kernel, {operands.data(), operands.size()});
}

void copy_on_device(const TensorRef& destination, const TensorRef& source, Context& context) {
  if (destination->may_overlap(*source)) {
    const TensorRef apart =
        Tensor::empty_on(*context.accelerator, Layout::contiguous(source->dtype(), source->sizes()));
    copy_on_device(apart, source, context);
    return copy_on_device(destination, apart, context);
  }
  launch(copy_kernel(destination->symbolic_layout(), source->symbolic_layout()), {source, destination},
         context);
}

/// Returns nothing if the host must run the operator: either it has no kernel, or the kernel failed and the
/// host will raise the error.
std::optional<Value> compute_on_device(const Args& args) {
  if (args.op.lower == nullptr && !only_allocates(args.op)) return std::nullopt;
  Accelerator& accelerator = *args.context.accelerator;
  const Layout layout = result_layouts(args)[0];
  if (only_allocates(args.op)) return Tensor::empty_on(accelerator, layout);
  // Numbers stay out of the code, so that one kernel serves them all.
  Values buffers(args.values.begin(), args.values.end());
  Values outlines = buffers;
  for (size_t index = 0; index < outlines.size(); ++index) {
    if (outlines[index].is_number() && args.op.schema.parameters[index].type->is(TypeKind::Scalar)) {
      outlines[index] = Tensor::meta(Layout{dtype_of_number(outlines[index]), {}, {}});
    }
  }
  Kernel kernel;
  if (!args.op.lower({args.op, span_of(outlines), args.context}, symbolic(layout), kernel))
    return std::nullopt;
  const TensorRef result = Tensor::empty_on(accelerator, layout);
  if (kernel.scatters()) copy_on_device(result, TensorRef(&args[0].tensor()), args.context);
  buffers.emplace_back(result);
  return launch(std::move(kernel), buffers, args.context) ? std::optional<Value>(result) : std::nullopt;
}

/// Works on a copy, since a GPU's kernel goes on writing after a bad index. False if nothing was written.
bool scatter_on_device(const Args& args) {
  Tensor& target = args[0].tensor();
  args.op.run_symbolic(args);
  const Layout layout = Layout::contiguous(target.dtype(), target.sizes());
  Kernel kernel = scatter_kernel(
      symbolic(layout), args[1].tensor().symbolic_layout(), args[2].tensor().symbolic_layout(),
      {args[3].integer(), combination_named(args[4].string())}, {.target = 2, .source = 0, .index = 1});
  const TensorRef result = Tensor::empty_on(*args.context.accelerator, layout);
  copy_on_device(result, TensorRef(&target), args.context);
  if (!launch(std::move(kernel), {args[1], args[2], result}, args.context)) return false;
  copy_on_device(TensorRef(&target), result, args.context);
  return true;
}

bool holds_tensor(const Value& value) {
  return value.is_tensor() || std::ranges::any_of(children_of(value), holds_tensor);
}

/// Reading one element of a large tensor should not fetch all of it.
Value read_on_host(const Args& args) {
  const Tensor& tensor = args[0].tensor();
  const TensorRef part = Tensor::empty(tensor.layout());
  const int64_t size = element_size(tensor.dtype());
  tensor.storage().read(part->storage().edit(), (tensor.offset() - part->offset()) * size,
                        part->storage().size());
  Values arguments(args.values.begin(), args.values.end());
  arguments[0] = part;
  return args.op.run({args.op, span_of(arguments), args.context});
}

}  // namespace

Value run_on_device(const Args& args, bool is_tensor_work) {
  // Only the host resolves flags.
  const Role role = has_flagged_tensor(args.values) ? Role::Effect : args.op.role;
  if (role == Role::Compute) {
    if (std::optional<Value> result = compute_on_device(args)) return std::move(*result);
  }
  if (role == Role::Write && writes_by_index(args.op)) {
    if (scatter_on_device(args)) return args[0];
  } else if (role == Role::Write && !is_complex(args[0].tensor().dtype()) &&
             !is_complex(args[1].tensor().dtype())) {
    check_copy(args[0].tensor().layout(), args[1].tensor().layout());
    copy_on_device(TensorRef(&args[0].tensor()), TensorRef(&args[1].tensor()), args.context);
    return args[0];
  }
  if (role == Role::ReadsData && !is_tensor_work && args.values.size() == 1 && args[0].is_tensor() &&
      args[0].tensor().numel() == 1) {
    return read_on_host(args);
  }
  Value result = args.op.run(args);
  if (is_tensor_work && std::ranges::any_of(args.values, holds_tensor))
    ++args.context.counters.host_fallbacks;
  return result;
}

bool replay_on_device(const Bytecode& code, const Op& op, const Value* registers, Context& context) {
  context.interruption.poll(Interruption::Large);
  Accelerator& accelerator = *context.accelerator;
  const auto locate = [&](const Operand& operand) -> DeviceOperand {
    switch (operand.kind) {
      case Operand::Kind::Tensor:
        return {Kind::Address, registers[operand.index].tensor().data_on(accelerator)};
      case Operand::Kind::WrittenTensor:
        return {Kind::Address, registers[operand.index].tensor().edit_on(accelerator)};
      case Operand::Kind::Arena: return {Kind::StableAddress, accelerator.arena(code.device_arena_size)};
      case Operand::Kind::Fixed:
        return {Kind::StableAddress, code.constants[operand.index].tensor().data_on(accelerator)};
      default: return {Kind::Number, bits_of_number(registers[operand.index])};
    }
  };
  SmallVector<DeviceOperand, 32> operands;
  for (const Operand& operand : code.sites[op.x].operands)
    operands.emplace_back(locate(operand)).word += operand.shift;
  const auto& launches = static_cast<const Replay&>(*op.node->payload);
  context.counters.kernel_launches += launches.launches.size();
  return accelerator.replay(launches, {operands.data(), operands.size()});
}

}  // namespace rushlight::core
