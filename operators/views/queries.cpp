// Questions about a tensor's layout and about dtypes.

#include <algorithm>

#include "operators/families.h"
#include "runtime/value/encodings.h"

namespace rushlight::core {
namespace {

/// Numbered as in saved programs.
enum class MemoryFormat : uint8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

MemoryFormat format_in(const Value& code) {
  if (code.integer() < 0 || code.integer() > 3) fail("{} is not a memory format", code.integer());
  return static_cast<MemoryFormat>(code.integer());
}

int64_t rank_for(MemoryFormat channels_last) { return channels_last == MemoryFormat::ChannelsLast ? 4 : 5; }

int64_t rank_in(const Args& args) { return args[0].tensor().rank(); }
DType tensor_dtype(const Args& args) { return args[0].tensor().dtype(); }

template <class N>
Value is_row_major(const Args& args) {
  return args[0].tensor().layout_as<N>().is_contiguous();
}

template <class N>
Value is_contiguous_in(const Args& args) {
  const MemoryFormat format = format_in(args[1]);
  const auto& layout = args[0].tensor().layout_as<N>();
  if (format == MemoryFormat::Contiguous || format == MemoryFormat::Preserve) return layout.is_contiguous();
  return layout.rank() == rank_for(format) && layout.is_channels_last();
}

/// Whether it is known to have the very strides of a new row-major tensor, in dimensions of size 1 too.
template <class N>
bool has_row_major_strides(const BasicLayout<N>& layout) {
  N expected = 1;
  for (int64_t dim = layout.rank() - 1; dim >= 0; --dim) {
    if (!proven(layout.strides[dim] == expected)) return false;
    expected *= layout.sizes[dim];
  }
  return true;
}

/// Whether the strides grow from the channels through the spatial dimensions to the batch, gaps or not.
/// Where they could be read either way, the answer is no.
template <class N>
bool looks_channels_last(const BasicLayout<N>& layout) {
  if ((layout.rank() != 4 && layout.rank() != 5) || layout.is_empty() || has_row_major_strides(layout) ||
      decide(layout.strides[1] == 0))
    return false;
  N covered = abs_of(layout.strides[1]) * layout.sizes[1];
  for (int64_t dim = layout.rank() - 1; dim >= 2; --dim) {
    if (decide(abs_of(layout.strides[dim]) < covered)) return false;
    covered = abs_of(layout.strides[dim]) * layout.sizes[dim];
  }
  return decide(abs_of(layout.strides[0]) >= covered) && decide(covered != abs_of(layout.strides[1]));
}

template <class N>
Value suggested_format(const Args& args) {
  if (!looks_channels_last(args[0].tensor().layout_as<N>()))
    return static_cast<int>(MemoryFormat::Contiguous);
  return static_cast<int>(rank_in(args) == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d);
}

template <class N>
Numbers<N> strides_in_format(Numbers<N> sizes, MemoryFormat format) {
  if (format == MemoryFormat::Contiguous)
    return BasicLayout<N>::contiguous(DType::U8, std::move(sizes)).strides;
  if (format == MemoryFormat::Preserve) fail("there is no memory format to preserve here; name one");
  if (std::ssize(sizes) != rank_for(format)) {
    fail("this channels-last format needs {} dimensions, but the shape is {}", rank_for(format),
         to_string(sizes));
  }
  return BasicLayout<N>::channels_last(DType::U8, std::move(sizes)).strides;
}

template <class N>
Value strides_for(const Args& args) {
  return make_int_list(strides_in_format<N>(args[0].numbers<N>(), format_in(args[1])));
}

template <class N>
Value strides_like(const Args& args) {
  const auto& layout = args[0].tensor().layout_as<N>();
  const MemoryFormat format = args[1].is_none() ? MemoryFormat::Preserve : format_in(args[1]);
  if (format != MemoryFormat::Preserve) return make_int_list(strides_in_format<N>(layout.sizes, format));
  if (layout.is_dense()) return make_int_list(layout.strides);
  const BasicLayout<N>* const operands[] = {&layout};
  return make_int_list(layout_following(layout.dtype, layout.sizes, operands).strides);
}

template <class N>
Value stride_of(const Args& args) {
  const auto& layout = args[0].tensor().layout_as<N>();
  if (layout.rank() == 0) fail("a tensor without dimensions has no stride {}", args[1].integer());
  return layout.strides[wrap_dim(args[1].integer(), layout.rank())];
}

template <class N>
Value all_strides(const Args& args) {
  return make_int_list(args[0].tensor().layout_as<N>().strides);
}

template <ViewFlags flag>
Value is_flagged(const Args& args) {
  return has_flag(args[0].tensor().flags(), flag);
}

template <class N>
Value all_sizes(const Args& args) {
  if (has_flag(args[0].tensor().flags(), ViewFlags::Nested)) fail("a nested tensor has no single shape");
  return make_int_list(args[0].tensor().layout_as<N>().sizes);
}

template <class N>
Value size_along(const Args& args) {
  return args[0].tensor().size_as<N>(args[1].integer());
}

template <class N>
Value first_size(const Args& args) {
  return args[0].tensor().size_as<N>(0);
}

template <class N>
Value element_count(const Args& args) {
  return args[0].tensor().layout_as<N>().numel();
}

template <class N>
Value byte_count(const Args& args) {
  return wrapping_mul(args[0].tensor().layout_as<N>().numel(), N(element_size(tensor_dtype(args))));
}

template <class N>
Value is_same_size(const Args& args) {
  return decide_equal(args[0].tensor().layout_as<N>().sizes, args[1].tensor().layout_as<N>().sizes);
}

template <class N>
Value infer_size(const Args& args) {
  return make_int_list(broadcast_sizes(args[0].numbers<N>(), args[1].numbers<N>()));
}

Value exact_dtype(const Args& args) { return static_cast<int>(dtype_of_number(args[0])); }
Value is_fixed(const Args& args) { return !args[0].is(Value::Tag::Size); }

/// Sorted and wrapped. None and the empty list mean every dimension.
Value chosen_dims(const Args& args) {
  const int64_t rank = rank_in(args);
  Shape dims = args[1].is_none() ? Shape() : args[1].shape();
  for (int64_t& dim : dims) dim = wrap_dim(dim, rank);
  std::ranges::sort(dims);
  if (std::ranges::adjacent_find(dims) != dims.end())
    fail("a dimension appears twice in {}", to_string(args[1].shape()));
  if (dims.empty() || rank == 0) {
    dims.resize(rank);
    for (int64_t dim = 0; dim < rank; ++dim) dims[dim] = dim;
  }
  return make_int_list(dims);
}

DType dtype_in(const Value& code) { return dtype_from_code(code.integer()); }

}  // namespace

void declare_queries(Declarations& declarations) {
  const auto add = [&](std::string_view schema, Operator::Run run, Operator::Run run_symbolic = nullptr) {
    declarations.add(schema, Role::Pure, run, run_symbolic);
  };
  add("size(Tensor self, int dim) -> int", RUSHLIGHT_FOR_ANY_SIZES(size_along));
  add("size(Tensor self) -> int[]", RUSHLIGHT_FOR_ANY_SIZES(all_sizes));
  add("prim::shape(Tensor self) -> int[]", RUSHLIGHT_FOR_ANY_SIZES(all_sizes));
  add("stride(Tensor self, int dim) -> int", RUSHLIGHT_FOR_ANY_SIZES(stride_of));
  add("stride(Tensor self) -> int[]", RUSHLIGHT_FOR_ANY_SIZES(all_strides));
  add("dim(Tensor self) -> int", [](const Args& args) -> Value { return rank_in(args); });
  add("numel(Tensor self) -> int", RUSHLIGHT_FOR_ANY_SIZES(element_count));
  add("len(Tensor t) -> int", RUSHLIGHT_FOR_ANY_SIZES(first_size));
  add("is_same_size(Tensor self, Tensor other) -> bool", RUSHLIGHT_FOR_ANY_SIZES(is_same_size));
  add("is_contiguous(Tensor self) -> bool", RUSHLIGHT_FOR_ANY_SIZES(is_row_major));
  add("is_contiguous(Tensor self, MemoryFormat memory_format) -> bool",
      RUSHLIGHT_FOR_ANY_SIZES(is_contiguous_in));
  // ReadsData, so that it is not folded: guards do not check a tensor's offset in its storage.
  declarations.add("storage_offset(Tensor self) -> int", Role::ReadsData,
                   [](const Args& args) -> Value { return args[0].tensor().offset(); });

  add("prim::dtype(Tensor a) -> int", [](const Args& args) -> Value {
    const bool is_quantized = has_flag(args[0].tensor().flags(), ViewFlags::Quantized);
    return is_quantized ? quantized_code_of(tensor_dtype(args)) : static_cast<int64_t>(tensor_dtype(args));
  });
  add("element_size(Tensor self) -> int",
      [](const Args& args) -> Value { return element_size(tensor_dtype(args)); });
  add("prim::itemsize(Tensor a) -> int",
      [](const Args& args) -> Value { return element_size(tensor_dtype(args)); });
  add("prim::nbytes(Tensor a) -> int", RUSHLIGHT_FOR_ANY_SIZES(byte_count));
  add("is_floating_point(Tensor self) -> bool",
      [](const Args& args) -> Value { return is_floating(tensor_dtype(args)); });
  add("is_signed(Tensor self) -> bool", [](const Args& args) -> Value {
    return tensor_dtype(args) != DType::Bool && !is_unsigned(tensor_dtype(args));
  });

  for (const char* schema : {"prim::is_mkldnn(Tensor a) -> bool", "prim::is_xla(Tensor a) -> bool",
                             "prim::is_vulkan(Tensor a) -> bool"}) {
    add(schema, [](const Args&) -> Value { return false; });
  }
  add("is_conj(Tensor self) -> bool", is_flagged<ViewFlags::Conjugate>);
  add("is_neg(Tensor self) -> bool", is_flagged<ViewFlags::Negative>);
  add("prim::is_nested(Tensor a) -> bool", is_flagged<ViewFlags::Nested>);
  add("_infer_size(int[] a, int[] b) -> int[]", RUSHLIGHT_FOR_ANY_SIZES(infer_size));

  add("rl::wrap_dim(Tensor self, int dim, int added=0) -> int", [](const Args& args) -> Value {
    return wrap_dim(args[1].integer(), rank_in(args) + std::clamp<int64_t>(args[2].integer(), 0, 1));
  });
  add("rl::chosen_dims(Tensor self, int[]? dims) -> int[]", chosen_dims);
  add("rl::suggested_format(Tensor self) -> MemoryFormat", RUSHLIGHT_FOR_ANY_SIZES(suggested_format));
  add("rl::strides_like(Tensor self, MemoryFormat? memory_format) -> int[]",
      RUSHLIGHT_FOR_ANY_SIZES(strides_like));
  add("rl::strides_for(int[] size, MemoryFormat memory_format) -> int[]",
      RUSHLIGHT_FOR_ANY_SIZES(strides_for));
  add("rl::dtype_name(ScalarType dtype) -> str",
      [](const Args& args) -> Value { return std::string(name_of(dtype_in(args[0]))); });
  add("rl::is_floating(ScalarType dtype) -> bool",
      [](const Args& args) -> Value { return is_floating(dtype_in(args[0])); });
  add("rl::accumulator_for(ScalarType dtype) -> ScalarType", [](const Args& args) -> Value {
    return is_half(dtype_in(args[0])) ? static_cast<int>(DType::F32) : args[0];
  });
  add("rl::exact_dtype(Scalar number) -> ScalarType", exact_dtype, exact_dtype);
  // False only while compiling, for a size that varies. A script may use it only to choose among ways that
  // give the same result.
  add("rl::is_fixed(int number) -> bool", is_fixed, is_fixed);
  // Marks the side of a branch on data that compiled code leaves to the interpreter. The operators' script
  // has no profile to tell that.
  declarations.add("rl::rarely() -> None", Role::Effect, [](const Args& /*args*/) { return Value(); });
}

}  // namespace rushlight::core
