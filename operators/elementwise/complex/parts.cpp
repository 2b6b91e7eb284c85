#include "operators/elementwise/complex/parts.h"

#include "operators/builtins/numbers.h"

namespace rushlight::core {
namespace {

Shape in_parts(Shape strides) {
  // A dimension of size one may have any stride at all.
  for (int64_t& stride : strides) stride = wrapping_mul(stride, 2);
  return strides;
}

}  // namespace

ComplexExpr cast(ComplexExpr number, DType dtype) {
  if (is_complex(dtype)) {
    const Expr re = cast(number.re, part_dtype(dtype));
    return {re, number.is_real() ? re.like(0) : cast(number.im, part_dtype(dtype))};
  }
  if (dtype == DType::Bool && !number.is_real()) return {cast(number.re, dtype) | cast(number.im, dtype)};
  return {cast(number.re, dtype)};
}

TensorRef part_of(const Tensor& tensor, int part) {
  ViewFlags flags = tensor.flags();
  if (has_flag(flags, ViewFlags::Conjugate))
    flags = flags ^ ViewFlags::Conjugate ^ (part == 1 ? ViewFlags::Negative : ViewFlags::None);
  return Tensor::over(Ref<Storage>(&tensor.storage()),
                      {part_dtype(tensor.dtype()), tensor.sizes(), in_parts(tensor.strides())},
                      2 * tensor.offset() + part, flags);
}

void append_parts(StridedBuffers& buffers, const void* first, DType dtype, Shape strides) {
  auto* address = static_cast<std::byte*>(const_cast<void*>(first));
  if (is_complex(dtype)) {
    strides = in_parts(std::move(strides));
    buffers.push_back({address, strides});
    // An empty tensor may have no address.
    if (address != nullptr) address += element_size(part_dtype(dtype));
  }
  buffers.push_back({address, std::move(strides)});
}

ComplexExpr load_parts(BodyBuilder& builder, int& next, DType dtype) {
  const auto load = [&] { return builder.load({next++, part_dtype(dtype), 0, {}}); };
  return {load(), is_complex(dtype) ? load() : Expr{}};
}

void store_parts(ComplexExpr number, int& next, DType dtype) {
  number = cast(number, dtype);
  for (const Expr part : {number.re, number.im}) {
    if (part.id() != Instruction::absent) part.builder().store({next++, part_dtype(dtype), 0, {}}, part);
  }
}

ComplexExpr load_packed(BodyBuilder& builder, Access access) {
  ensure(fits_in_kernels(access.dtype), "a kernel was given complex128 elements");
  if (!is_complex(access.dtype)) return {builder.load(access)};
  access.dtype = DType::I64;
  const Expr word = builder.load(access);
  return {bitcast(cast(word, DType::I32)),
          bitcast(cast(apply(ScalarOp::ShiftRight, word, word.like(32)), DType::I32))};
}

Expr packed(ComplexExpr number) {
  const Expr low = cast(bitcast(number.re), DType::I64);
  const Expr high = cast(bitcast(number.im), DType::I64);
  return (low & low.like(0xffffffff)) | apply(ScalarOp::ShiftLeft, high, high.like(32));
}

}  // namespace rushlight::core
