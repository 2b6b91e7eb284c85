#include "interpreter/on_device.h"

#include <algorithm>
#include <bit>

#include "operators/elementwise/copy.h"
#include "operators/indexing/gather_scatter.h"
#include "runtime/kernel/accelerator.h"

namespace rushlight::core {
namespace {

/// Buffer i is `buffers[i]`, a tensor or a number. The last one is written.
bool launch(Kernel kernel, const Values& buffers, Context& context) {
  const Shape kept = exact(kernel.kept_extents());
  if (std::ranges::count(kept, 0) > 0) return true;
  Accelerator& accelerator = *context.accelerator;
  SmallVector<DeviceOperand, 6> operands(buffers.size());
  operands.back() = {buffers.back().tensor().edit_on(accelerator)};
  for (size_t index = 0; index + 1 < buffers.size(); ++index) {
    const Value& buffer = buffers[index];
    if (buffer.is_tensor()) operands[index] = {buffer.tensor().data_on(accelerator)};
    if (buffer.is_number()) operands[index] = {bits_of_number(buffer), true};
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

/// Operands and results in other layouts than the kernel's go through copies.
std::optional<Value> compute_natively(const Args& args) {
  Accelerator& accelerator = *args.context.accelerator;
  const Layouts layouts = result_layouts(args);
  SymbolicLayouts wanted;
  for (const Layout& layout : layouts) wanted.push_back(symbolic(layout));
  const NativeKernel kernel = args.op.lower_native(args, wanted);
  if (kernel.algorithm == NativeKernel::Algorithm::HostOnly) return std::nullopt;
  SmallVector<TensorRef, NativeKernel::most_buffers> tensors;
  SmallVector<DeviceOperand, NativeKernel::most_buffers> operands;
  const auto add = [&](const TensorRef& tensor, const SymbolicLayout& layout) {
    const bool is_ready = lies_like(tensor->symbolic_layout(), layout);
    return tensors.emplace_back(is_ready ? tensor : Tensor::empty_on(accelerator, exact(layout)));
  };
  for (const SymbolicLayout& layout : kernel.operands) {
    const TensorRef given(&args[tensors.size()].tensor());
    const TensorRef read = add(given, layout);
    if (read.get() != given.get()) copy_on_device(read, given, args.context);
    operands.push_back({read->data_on(accelerator)});
  }
  Values results;
  for (const Layout& layout : layouts) {
    const TensorRef result = Tensor::empty_on(accelerator, layout);
    operands.push_back({add(result, kernel.results[results.size()])->edit_on(accelerator)});
    results.emplace_back(result);
  }
  ++args.context.counters.kernel_launches;
  if (!accelerator.run(kernel, {operands.data(), operands.size()})) return std::nullopt;
  for (size_t index = 0; index < results.size(); ++index) {
    const TensorRef& written = tensors[kernel.operands.size() + index];
    if (written.get() != &results[index].tensor())
      copy_on_device(TensorRef(&results[index].tensor()), written, args.context);
  }
  return results.size() == 1 ? results[0] : make_tuple_value(std::move(results));
}

/// Returns nothing if the host must run the operator: either it has no kernel, or the kernel failed and the
/// host will raise the error.
std::optional<Value> compute_on_device(const Args& args) {
  if (args.op.lower == nullptr && !only_allocates(args.op))
    return args.op.lower_native != nullptr ? compute_natively(args) : std::nullopt;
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

void check_is_not_captured(const Context& context, std::string_view action) {
  if (context.accelerator->is_captured()) refuse_capture(action);
}

Value run_on_device(const Args& args, bool is_tensor_work) {
  // Only the host resolves flags.
  const Role role = has_flagged_tensor(args.values) ? Role::Effect : args.op.role;
  if (args.op.role == Role::WritesGenerator) check_is_not_captured(args.context, "draws random numbers");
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
  const int64_t* table = context.sizes.numbers.data();
  const bool is_captured = accelerator.is_captured();
  const auto word_of = [&](const Operand& operand) -> uint64_t {
    if (operand.kind == Operand::Kind::Arena) {
      return operand.base == 0 ? accelerator.arena(0, code.device_arena_size) + operand.shift
                               : table[operand.base] + table[operand.index];
    }
    const Value& value =
        operand.kind == Operand::Kind::Fixed ? code.constants[operand.index] : registers[operand.index];
    // A sweep counts positions from None, as address 0.
    if (!value.is_tensor()) return value.is_number() ? bits_of_number(value) : 0;
    const uint64_t address = operand.kind == Operand::Kind::WrittenTensor
                                 ? value.tensor().edit_on(accelerator)
                                 : value.tensor().data_on(accelerator);
    if (is_captured) accelerator.keep(value.tensor().storage().mirror());
    return address;
  };
  const Site& site = code.sites[op.x];
  SmallVector<uint64_t, 64> inputs;
  for (const Operand& operand : site.operands) inputs.push_back(word_of(operand));
  SmallVector<int64_t, 16> sizes;
  for (const SizeRef size : site.numbers) sizes.push_back(size.in(table));
  const auto& work = static_cast<const Replay&>(*op.node->payload);
  context.counters.kernel_launches += work.launch_count;
  return accelerator.replay(work, {inputs.data(), inputs.size()}, {sizes.data(), sizes.size()});
}

}  // namespace rushlight::core
