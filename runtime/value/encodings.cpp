#include "runtime/value/encodings.h"

#include <bit>
#include <cmath>

#include "runtime/value/value.h"

namespace rushlight::core {
namespace {

constexpr int zero_point_shift = 8;
constexpr int scale_shift = 32;
constexpr int64_t zero_point_end = 1 << 23;

constexpr std::pair<int64_t, DType> quantized_dtypes[] = {
    {12, DType::I8}, {13, DType::U8}, {14, DType::I32}, {16, DType::U8}};

ViewFlags quantized_flags(float scale, int64_t zero_point) {
  return ViewFlags::Quantized ^
         static_cast<ViewFlags>(uint64_t{std::bit_cast<uint32_t>(scale)} << scale_shift |
                                static_cast<uint32_t>(zero_point) << zero_point_shift);
}

void check_scale(double scale) {
  if (!(scale < 0x1p127 && static_cast<float>(scale) > 0))
    fail("the scale of a quantized tensor must be positive and finite, but it is {}", scale);
}

void check_zero_point(int64_t zero_point, DType dtype) {
  const int64_t least = dtype == DType::U8 ? 0 : dtype == DType::I8 ? -128 : -zero_point_end;
  const int64_t most = dtype == DType::I32 ? zero_point_end - 1 : least + 255;
  if (zero_point < least || zero_point > most) {
    fail("the zero point of a quantized tensor of {} must be from {} to {}, but it is {}", name_of(dtype),
         least, most, zero_point);
  }
}

void check_integers(const Tensor& integers) {
  if (integers.has_flags()) integers.refuse_flags();
  quantized_code_of(integers.dtype());
}

Value element_of(const Tensor& vector, int64_t index) {
  return read_element(vector.data() + index * vector.strides()[0] * element_size(vector.dtype()),
                      vector.dtype());
}

}  // namespace

std::optional<DType> integers_of_quantized(int64_t code) {
  for (const auto& [known, dtype] : quantized_dtypes) {
    if (known == code) return dtype;
  }
  return std::nullopt;
}

int64_t quantized_code_of(DType integers) {
  for (const auto& [code, dtype] : quantized_dtypes) {
    if (dtype == integers) return code;
  }
  fail("a quantized tensor holds int8, uint8 or int32, not {}", name_of(integers));
}

TensorRef quantized_per_tensor(const Tensor& integers, double scale, int64_t zero_point) {
  check_integers(integers);
  check_scale(scale);
  check_zero_point(zero_point, integers.dtype());
  return integers.toggled(quantized_flags(static_cast<float>(scale), zero_point));
}

TensorRef quantized_per_channel(const Tensor& integers, TensorRef scales, TensorRef zero_points,
                                int64_t axis) {
  check_integers(integers);
  if (axis < 0 || axis >= integers.rank())
    fail("the axis {} of a quantized tensor is none of its {} dimensions", axis, integers.rank());
  const Shape channels{integers.size(axis)};
  if (scales->sizes() != channels || zero_points->sizes() != channels || !is_floating(scales->dtype()) ||
      is_complex(zero_points->dtype()) || scales->layout().may_overlap_itself()) {
    fail("a quantized tensor of {} channels needs as many scales and zero points, but it has {} and {}",
         channels[0], to_string(scales->layout()), to_string(zero_points->layout()));
  }
  for (int64_t channel = 0; channel < channels[0]; ++channel) {
    const double scale = element_of(*scales, channel).real();
    const Value zero_point = element_of(*zero_points, channel);
    if (!zero_point.is(Value::Tag::Float)) {
      check_scale(scale);
      check_zero_point(zero_point.integer(), integers.dtype());
    } else if (!std::isfinite(scale) || !std::isfinite(zero_point.real())) {
      fail("the scale {} and the zero point {} of a quantized tensor must be finite", scale,
           zero_point.real());
    }
  }
  TensorRef tensor = integers.toggled(quantized_flags(0, axis) ^ ViewFlags::PerChannel);
  tensor->parts = {std::move(scales), std::move(zero_points)};
  return tensor;
}

float scale_in(ViewFlags flags) {
  return std::bit_cast<float>(static_cast<uint32_t>(static_cast<uint64_t>(flags) >> scale_shift));
}

int64_t zero_point_in(ViewFlags flags) {
  return static_cast<int32_t>(static_cast<uint32_t>(flags)) >> zero_point_shift;
}

TensorLayout layout_in(ViewFlags flags) {
  return has_flag(flags, ViewFlags::Sparse) ? static_cast<TensorLayout>(zero_point_in(flags))
                                            : TensorLayout::Strided;
}

TensorRef sparse_tensor(Shape sizes, TensorRef indices, TensorRef values, TensorLayout kind) {
  if (indices->has_flags() || values->has_flags() || indices->dtype() != DType::I64 || indices->rank() != 2 ||
      values->rank() < 1 || indices->size(1) != values->size(0) ||
      indices->size(0) + values->rank() - 1 != std::ssize(sizes)) {
    fail("a sparse tensor of shape {} cannot have the indices {} and the values {}", to_string(sizes),
         to_string(indices->layout()), to_string(values->layout()));
  }
  if (values->rank() > 1)
    refuse("a sparse tensor with dense dimensions is not supported; call to_dense() on it");
  Layout layout = Layout::contiguous(values->dtype(), std::move(sizes));
  layout.reach();  // Fails for sizes that no tensor can have.
  layout.strides.assign(layout.sizes.size(), 0);
  const Ref<Storage> zero = Storage::allocate(element_size(layout.dtype));
  std::fill_n(zero->edit(), zero->size(), std::byte{0});
  TensorRef tensor = Tensor::over(
      zero, std::move(layout), 0,
      ViewFlags::Sparse ^ static_cast<ViewFlags>(static_cast<uint64_t>(kind) << zero_point_shift));
  tensor->parts = {std::move(indices), std::move(values)};
  return tensor;
}

}  // namespace rushlight::core
