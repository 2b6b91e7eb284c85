#include "operators/elementwise/copy.h"

#include <algorithm>
#include <numeric>

#include "operators/elementwise/elementwise.h"
#include "operators/elementwise/number_ranges.h"
#include "operators/families.h"
#include "operators/generated/generated.h"

namespace rushlight::core {
namespace {

const PortableMap& conversion(DType to, DType from) {
  constexpr size_t codes = 32;
  // Never destroyed: the compiler's thread may still fold constants while the process exits.
  static const auto& maps = *[] {
    auto& made = *new std::vector<std::optional<PortableMap>>(codes * codes);
    for (const DType a : all_dtypes) {
      for (const DType b : all_dtypes) {
        BodyBuilder builder;
        int buffer = 0;
        const ComplexExpr element = load_parts(builder, buffer, b);
        store_parts(element, buffer, a);
        made[static_cast<size_t>(a) * codes + static_cast<size_t>(b)].emplace(builder.finish());
      }
    }
    return &made;
  }();
  return *maps[static_cast<size_t>(to) * codes + static_cast<size_t>(from)];
}

void convert_into(const Tensor& destination, const void* source, const Layout& source_layout) {
  StridedBuffers buffers;
  append_parts(buffers, source, source_layout.dtype, broadcast_strides(source_layout, destination.sizes()));
  append_parts(buffers, destination.edit(), destination.dtype(), destination.strides());
  conversion(destination.dtype(), source_layout.dtype)
      .run(destination.sizes(), {buffers.data(), buffers.size()});
}

/// No interrupt may stop it, since the caller would see the write half done.
bool copy_generated(const Tensor& destination, const Tensor& source, Context& context) {
  const auto is_plain = [](const Tensor& tensor) {
    return !tensor.has_flags() && fits_in_kernels(tensor.dtype());
  };
  if (!is_worth_a_kernel(context, destination.numel()) || !is_plain(destination) || !is_plain(source) ||
      destination.layout().may_overlap_itself() || destination.may_overlap(source))
    return false;
  void* const target = destination.edit();
  const void* const buffers[] = {source.data(), target};
  return run_generated(copy_kernel(destination.symbolic_layout(), source.symbolic_layout()), buffers, context,
                       nullptr);
}

void leave_uninitialized(const Args& /*args*/, std::span<const TensorRef> /*results*/) {}

template <class N>
BasicLayouts<N> strided_layout(const Args& args) {
  BasicLayout<N> layout{dtype_from_code(args[2].integer()), args[0].numbers<N>(), args[1].numbers<N>()};
  for (N& size : layout.sizes) size = settled(size);
  if (layout.sizes.size() != layout.strides.size() || !expect(layout.reach().low >= 0)) {
    fail("the strides {} do not suit the shape {}", to_string(layout.strides), to_string(layout.sizes));
  }
  return {layout};
}

template <class N>
BasicLayouts<N> row_major_layout(const Args& args) {
  return {BasicLayout<N>::contiguous(dtype_from_code(args[1].integer()), args[0].numbers<N>())};
}

template <class N>
BasicLayouts<N> scalar_layout(const Args& args) {
  const DType dtype = dtype_from_code(args[1].integer());
  if (args[0].is(Value::Tag::Complex) && args[0].complex().imag != 0 && !is_complex(dtype) &&
      dtype != DType::Bool) {
    fail("a complex number does not fit in {}", name_of(dtype));
  }
  return {BasicLayout<N>::contiguous(dtype, {})};
}

void fill_scalar(const Args& args, std::span<const TensorRef> results) {
  const StoredNumber number(args[0]);
  convert_into(*results[0], &number, {dtype_of_number(args[0]), {}, {}});
}

bool lower_scalar(const Args& args, const SymbolicLayout& result, Kernel& kernel) {
  if (!fits_in_kernels(result.dtype)) return false;
  BodyBuilder builder;
  kernel = finish_map(read_complex_argument(builder, args, 0, {}), result, args.values.size());
  return true;
}

template <class N>
BasicLayouts<N> iota_layout(const Args& args) {
  return {BasicLayout<N>::contiguous(DType::I64, {args[0].number<N>()})};
}

void fill_iota(const Args& /*args*/, std::span<const TensorRef> results) {
  auto* first = results[0]->edit<int64_t>();
  std::iota(first, first + results[0]->numel(), int64_t{0});
}

bool lower_iota(const Args& args, const SymbolicLayout& result, Kernel& kernel) {
  BodyBuilder builder;
  kernel = finish_map(builder.index({.strides = {1}}), result, args.values.size());
  return true;
}

/// A view in which each expanded dimension has size 1 again.
template <class N>
Value without_repeats(const Args& args) {
  BasicLayout<N> layout = args[0].tensor().layout_as<N>();
  for (int64_t dim = 0; dim < layout.rank(); ++dim) {
    if (decide(layout.strides[dim] == 0) && decide(layout.sizes[dim] > 0)) layout.sizes[dim] = 1;
  }
  return args[0].tensor().view(std::move(layout.sizes), std::move(layout.strides));
}

template <class N>
Value overlaps_itself(const Args& args) {
  return args[0].tensor().layout_as<N>().may_overlap_itself();
}

}  // namespace

template <class N>
void check_copy(const BasicLayout<N>& destination, const BasicLayout<N>& source) {
  const bool has_uint64 = destination.dtype == DType::U64 || source.dtype == DType::U64;
  if (has_uint64 && std::max(category(destination.dtype), category(source.dtype)) > 1) {
    refuse("uint64 converts only to and from other integers");
  }
  if (!std::ranges::equal(source.sizes, destination.sizes, [](N a, N b) { return proven(a == b); }) &&
      !expect_equal(broadcast_sizes(destination.sizes, source.sizes), destination.sizes)) {
    fail("{} does not broadcast to the destination's shape {}", to_string(source),
         to_string(destination.sizes));
  }
  for (size_t dim = 0; dim < destination.sizes.size(); ++dim) {
    if (!proven(destination.sizes[dim] <= 1) && decide(destination.strides[dim] == 0) &&
        !destination.is_empty() && !expect(destination.sizes[dim] <= 1)) {
      fail("several elements of the tensor written to share one location; clone it first");
    }
  }
}
template void check_copy(const Layout& destination, const Layout& source);
template void check_copy(const SymbolicLayout& destination, const SymbolicLayout& source);

void copy_elements(const Tensor& destination, const Tensor& source) {
  if (source.has_flags()) return copy_elements(destination, *source.resolved());
  if (const ViewFlags flags = destination.flags(); flags != ViewFlags::None) {
    return copy_elements(*destination.toggled(flags),
                         *contiguous_copy(source, destination.dtype())->toggled(flags));
  }
  destination.edit();  // Moves the bytes now, if they are shared.
  const bool in_step = destination.data() == source.data() && destination.layout() == source.layout();
  if (in_step) return;
  if (destination.may_overlap(source))
    return copy_elements(destination, *contiguous_copy(source, source.dtype()));
  convert_into(destination, source.data(), source.layout());
}

Kernel copy_kernel(const SymbolicLayout& destination, const SymbolicLayout& source) {
  if (!fits_in_kernels(destination.dtype) || !fits_in_kernels(source.dtype))
    refuse("no kernel copies complex128 elements");
  BodyBuilder builder;
  return finish_map(load_packed(builder, broadcast_access(0, source, destination.sizes)), destination, 1);
}

TensorRef contiguous_copy(const Tensor& source, DType dtype) {
  if (source.has_flags()) return contiguous_copy(*source.resolved(), dtype);
  TensorRef copy = Tensor::empty(dtype, source.sizes());
  convert_into(*copy, source.data(), source.layout());
  return copy;
}

bool only_allocates(const Operator& op) { return op.fill == leave_uninitialized; }

void declare_copy(Declarations& declarations) {
  declarations.add("copy_(Tensor(a!) self, Tensor src, bool non_blocking=False) -> Tensor(a!)", Role::Write,
                   [](const Args& args) {
                     check_copy(args[0].tensor().layout(), args[1].tensor().layout());
                     if (!copy_generated(args[0].tensor(), args[1].tensor(), args.context))
                       copy_elements(args[0].tensor(), args[1].tensor());
                     return args[0];
                   });
  declarations.compute("rl::allocate(int[] size, int[] stride, ScalarType dtype) -> Tensor",
                       {RUSHLIGHT_FOR_ANY_SIZES(strided_layout)}, leave_uninitialized);
  declarations.compute("rl::allocate_contiguous(int[] size, ScalarType dtype) -> Tensor",
                       {RUSHLIGHT_FOR_ANY_SIZES(row_major_layout)}, leave_uninitialized);
  declarations.compute("rl::scalar_tensor(Scalar value, ScalarType dtype) -> Tensor",
                       {RUSHLIGHT_FOR_ANY_SIZES(scalar_layout)}, fill_scalar, lower_scalar);
  declarations.compute("rl::iota(int count) -> Tensor", {RUSHLIGHT_FOR_ANY_SIZES(iota_layout)}, fill_iota,
                       lower_iota);
  // It has a result so that, if the number varies, the partial evaluator can leave the check for run time.
  declarations.add("rl::check_fits(Scalar number, ScalarType dtype) -> bool", Role::Pure,
                   [](const Args& args) -> Value {
                     check_fits(args[0], dtype_from_code(args[1].integer()));
                     return true;
                   });
  declarations.add("rl::without_repeats(Tensor(a) self) -> Tensor(a)", Role::View,
                   RUSHLIGHT_FOR_ANY_SIZES(without_repeats));
  declarations.add("rl::describe(Tensor self) -> str", Role::Pure,
                   [](const Args& args) -> Value { return to_string(args[0].tensor().symbolic_layout()); });
  declarations.add("rl::may_overlap_itself(Tensor self) -> bool", Role::Pure,
                   RUSHLIGHT_FOR_ANY_SIZES(overlaps_itself));
  // Both are dense, with one layout.
  declarations.add_infallible(
      "rl::has_bits_of(Tensor self, Tensor other) -> bool", Role::ReadsData, [](const Args& args) -> Value {
        const Tensor& self = args[0].tensor();
        const Tensor& other = args[1].tensor();
        return self.layout() == other.layout() && self.layout().is_dense() &&
               std::equal(self.data(), self.data() + self.numel() * element_size(self.dtype()), other.data());
      });
}

}  // namespace rushlight::core
