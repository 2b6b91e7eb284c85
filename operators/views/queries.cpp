// Questions about a tensor's layout and about dtypes.

#include <algorithm>

#include "operators/builtins/numbers.h"
#include "operators/families.h"

namespace rushlight::core {
namespace {

/// Numbered as in saved programs.
enum class MemoryFormat : uint8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

MemoryFormat format_in(const Value& code) {
  if (code.integer() < 0 || code.integer() > 3) fail("{} is not a memory format", code.integer());
  return static_cast<MemoryFormat>(code.integer());
}

int64_t rank_for(MemoryFormat channels_last) { return channels_last == MemoryFormat::ChannelsLast ? 4 : 5; }

const Layout& layout_in(const Args& args) { return args[0].tensor().layout(); }

Value is_contiguous_in(const Args& args) {
  const MemoryFormat format = format_in(args[1]);
  const Layout& layout = layout_in(args);
  if (format == MemoryFormat::Contiguous || format == MemoryFormat::Preserve) return layout.is_contiguous();
  return layout.rank() == rank_for(format) && layout.is_channels_last();
}

/// Whether the strides grow from the channels through the spatial dimensions to the batch, gaps or not.
/// Where they could be read either way, the answer is no.
bool looks_channels_last(const Layout& layout) {
  if ((layout.rank() != 4 && layout.rank() != 5) || layout.numel() == 0 || layout.strides[1] == 0)
    return false;
  int64_t covered = std::abs(layout.strides[1]) * layout.sizes[1];
  for (int64_t dim = layout.rank() - 1; dim >= 2; --dim) {
    if (std::abs(layout.strides[dim]) < covered) return false;
    covered = std::abs(layout.strides[dim]) * layout.sizes[dim];
  }
  return std::abs(layout.strides[0]) >= covered && covered != std::abs(layout.strides[1]);
}

Value suggested_format(const Args& args) {
  const Layout& layout = layout_in(args);
  if (!looks_channels_last(layout)) return static_cast<int>(MemoryFormat::Contiguous);
  return static_cast<int>(layout.rank() == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d);
}

Shape strides_for(Shape sizes, MemoryFormat format) {
  if (format == MemoryFormat::Contiguous) return Layout::contiguous(DType::U8, std::move(sizes)).strides;
  if (format == MemoryFormat::Preserve) fail("there is no memory format to preserve here; name one");
  if (std::ssize(sizes) != rank_for(format)) {
    fail("this channels-last format needs {} dimensions, but the shape is {}", rank_for(format),
         to_string(sizes));
  }
  return Layout::channels_last(DType::U8, std::move(sizes)).strides;
}

Value strides_like(const Args& args) {
  const Layout* layout = &layout_in(args);
  const MemoryFormat format = args[1].is_none() ? MemoryFormat::Preserve : format_in(args[1]);
  if (format != MemoryFormat::Preserve) return make_int_list(strides_for(layout->sizes, format));
  if (layout->is_dense()) return make_int_list(layout->strides);
  return make_int_list(layout_following(layout->dtype, layout->sizes, {&layout, 1}).strides);
}

Value stride_of(const Args& args) {
  const Layout& layout = layout_in(args);
  if (layout.rank() == 0) fail("a tensor without dimensions has no stride {}", args[1].integer());
  return layout.strides[wrap_dim(args[1].integer(), layout.rank())];
}

template <ViewFlags flag>
Value is_flagged(const Args& args) {
  return has_flag(args[0].tensor().flags(), flag);
}

Value sizes_of(const Args& args) {
  if (has_flag(args[0].tensor().flags(), ViewFlags::Nested)) fail("a nested tensor has no single shape");
  return make_int_list(layout_in(args).sizes);
}

Value rank_of(const Args& args) { return layout_in(args).rank(); }

/// Sorted and wrapped. None and the empty list mean every dimension.
Value chosen_dims(const Args& args) {
  const int64_t rank = layout_in(args).rank();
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
  const auto add = [&](std::string_view schema, Operator::Run run) {
    declarations.add(schema, Role::Pure, run);
  };
  add("size(Tensor self, int dim) -> int",
      [](const Args& args) -> Value { return args[0].tensor().size(args[1].integer()); });
  add("size(Tensor self) -> int[]", sizes_of);
  add("prim::shape(Tensor self) -> int[]", sizes_of);
  add("stride(Tensor self, int dim) -> int", stride_of);
  add("stride(Tensor self) -> int[]",
      [](const Args& args) { return make_int_list(layout_in(args).strides); });
  add("dim(Tensor self) -> int", rank_of);
  add("numel(Tensor self) -> int", [](const Args& args) -> Value { return layout_in(args).numel(); });
  add("len(Tensor t) -> int", [](const Args& args) -> Value { return args[0].tensor().size(0); });
  add("is_same_size(Tensor self, Tensor other) -> bool",
      [](const Args& args) -> Value { return layout_in(args).sizes == args[1].tensor().sizes(); });
  add("is_contiguous(Tensor self) -> bool",
      [](const Args& args) -> Value { return layout_in(args).is_contiguous(); });
  add("is_contiguous(Tensor self, MemoryFormat memory_format) -> bool", is_contiguous_in);
  // ReadsData, so that it is not folded: guards do not check a tensor's offset in its storage.
  declarations.add("storage_offset(Tensor self) -> int", Role::ReadsData,
                   [](const Args& args) -> Value { return args[0].tensor().offset(); });

  add("prim::dtype(Tensor a) -> int",
      [](const Args& args) -> Value { return static_cast<int>(layout_in(args).dtype); });
  add("element_size(Tensor self) -> int",
      [](const Args& args) -> Value { return element_size(layout_in(args).dtype); });
  add("prim::itemsize(Tensor a) -> int",
      [](const Args& args) -> Value { return element_size(layout_in(args).dtype); });
  add("prim::nbytes(Tensor a) -> int", [](const Args& args) -> Value {
    return wrapping_mul(layout_in(args).numel(), element_size(layout_in(args).dtype));
  });
  add("is_floating_point(Tensor self) -> bool",
      [](const Args& args) -> Value { return is_floating(layout_in(args).dtype); });
  add("is_signed(Tensor self) -> bool", [](const Args& args) -> Value {
    return layout_in(args).dtype != DType::Bool && layout_in(args).dtype != DType::U8;
  });
  add("prim::layout(Tensor a) -> Layout", [](const Args&) -> Value { return 0; });
  for (const char* schema : {"prim::is_sparse(Tensor a) -> bool", "prim::is_quantized(Tensor a) -> bool",
                             "prim::is_mkldnn(Tensor a) -> bool", "prim::is_xla(Tensor a) -> bool",
                             "prim::is_vulkan(Tensor a) -> bool"}) {
    add(schema, [](const Args&) -> Value { return false; });
  }
  add("is_conj(Tensor self) -> bool", is_flagged<ViewFlags::Conjugate>);
  add("is_neg(Tensor self) -> bool", is_flagged<ViewFlags::Negative>);
  add("prim::is_nested(Tensor a) -> bool", is_flagged<ViewFlags::Nested>);
  add("_infer_size(int[] a, int[] b) -> int[]",
      [](const Args& args) { return make_int_list(broadcast_sizes(args[0].shape(), args[1].shape())); });

  add("rl::wrap_dim(Tensor self, int dim, int added=0) -> int", [](const Args& args) -> Value {
    return wrap_dim(args[1].integer(), layout_in(args).rank() + std::clamp<int64_t>(args[2].integer(), 0, 1));
  });
  add("rl::chosen_dims(Tensor self, int[]? dims) -> int[]", chosen_dims);
  add("rl::suggested_format(Tensor self) -> MemoryFormat", suggested_format);
  add("rl::strides_like(Tensor self, MemoryFormat? memory_format) -> int[]", strides_like);
  add("rl::strides_for(int[] size, MemoryFormat memory_format) -> int[]",
      [](const Args& args) { return make_int_list(strides_for(args[0].shape(), format_in(args[1]))); });
  add("rl::dtype_name(ScalarType dtype) -> str",
      [](const Args& args) -> Value { return std::string(name_of(dtype_in(args[0]))); });
  add("rl::is_floating(ScalarType dtype) -> bool",
      [](const Args& args) -> Value { return is_floating(dtype_in(args[0])); });
  add("rl::accumulator_for(ScalarType dtype) -> ScalarType", [](const Args& args) -> Value {
    return is_half(dtype_in(args[0])) ? static_cast<int>(DType::F32) : args[0];
  });
  for (const char* name :
       {"size", "prim::shape", "stride", "dim", "numel", "is_contiguous", "prim::dtype", "is_floating_point",
        "_infer_size", "rl::wrap_dim", "rl::chosen_dims", "rl::suggested_format", "rl::strides_like",
        "rl::strides_for", "is_conj", "is_neg", "prim::is_nested"})
    declarations.treat_sizes_alike(name);
  add("rl::exact_dtype(Scalar number) -> ScalarType",
      [](const Args& args) -> Value { return static_cast<int>(dtype_of_number(args[0])); });
}

}  // namespace rushlight::core
