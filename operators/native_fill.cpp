#include "operators/native_fill.h"

#include "operators/elementwise/copy.h"
#include "runtime/kernel/native_kernel.h"

namespace rushlight::core {

void fill_natively(const Args& args, std::span<const TensorRef> results) {
  SymbolicLayouts layouts;
  for (const TensorRef& result : results) layouts.push_back(result->symbolic_layout());
  const NativeKernel kernel = args.op.lower_native(args, layouts);
  SmallVector<TensorRef, NativeKernel::most_buffers> tensors;
  SmallVector<void*, NativeKernel::most_buffers> buffers;
  const auto add = [&](Tensor& tensor, const SymbolicLayout& wanted) {
    const bool is_ready = lies_like(tensor.symbolic_layout(), wanted);
    tensors.push_back(is_ready ? TensorRef(&tensor) : Tensor::empty(exact(wanted)));
    return is_ready;
  };
  for (size_t index = 0; index < kernel.operands.size(); ++index) {
    if (!add(args[index].tensor(), kernel.operands[index]))
      copy_elements(*tensors.back(), args[index].tensor());
    buffers.push_back(const_cast<std::byte*>(tensors.back()->data()));
  }
  for (size_t index = 0; index < results.size(); ++index) {
    add(*results[index], kernel.results[index]);
    buffers.push_back(tensors.back()->edit());
  }
  const TensorRef scratch =
      kernel.scratch_bytes.is(0) ? TensorRef() : Tensor::empty(DType::U8, {kernel.scratch_bytes.exact()});
  buffers.push_back(scratch ? scratch->edit() : nullptr);
  kernel.entry(buffers.data(), exact(kernel.parameters).data());
  for (size_t index = 0; index < results.size(); ++index) {
    const TensorRef& written = tensors[kernel.operands.size() + index];
    if (written.get() != results[index].get()) copy_elements(*results[index], *written);
  }
}

}  // namespace rushlight::core
