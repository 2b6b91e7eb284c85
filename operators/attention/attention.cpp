// rl::attend is softmax(query key^T + mask) value, for operands of four dimensions. Neighbouring query heads
// may share a key head. A mask without dimensions stands for none. The second result has each query's highest
// score, and its sum of exp(score - highest). With `by_position`, the first lies in memory as [batch,
// position, head, feature].

#include "operators/attention/blocks.h"
#include "operators/families.h"

namespace rushlight::core {
namespace {

using attention::Masking;

template <class N>
decltype(auto) operand_layout(const Args& args, size_t index) {
  return args[index].tensor().layout_as<N>();
}

template <class N>
void check_attention(const Args& args) {
  const auto& query = operand_layout<N>(args, attention::Query);
  const auto& key = operand_layout<N>(args, attention::Key);
  const auto& value = operand_layout<N>(args, attention::Value);
  const auto& mask = operand_layout<N>(args, attention::Mask);
  const auto suits = [&](const BasicLayout<N>& layout) {
    return layout.dtype == query.dtype && layout.rank() == 4 &&
           std::ranges::all_of(layout.sizes, [](N size) { return expect(size > 0); });
  };
  if ((query.dtype != DType::F32 && query.dtype != DType::F64) || !suits(query) || !suits(key) ||
      !suits(value) ||
      !expect_equal(key.sizes, {query.sizes[0], value.sizes[1], value.sizes[2], query.sizes[3]}) ||
      !expect(value.sizes[0] == query.sizes[0]) || !expect(floor_mod(query.sizes[1], key.sizes[1]) == 0))
    fail("the query {}, key {} and value {} do not suit each other", to_string(query), to_string(key),
         to_string(value));
  const Numbers<N> scores{query.sizes[0], query.sizes[1], query.sizes[2], key.sizes[2]};
  if (mask.rank() > 0 &&
      ((mask.dtype != DType::Bool && mask.dtype != query.dtype) || !expect_equal(mask.sizes, scores)))
    fail("the mask {} does not suit scores of the shape {}", to_string(mask), to_string(scores));
}

/// Of a dense tensor with this many numbers for each query.
template <class N>
BasicLayout<N> per_query(const Args& args, N count) {
  const auto& query = operand_layout<N>(args, attention::Query);
  return BasicLayout<N>::contiguous(query.dtype, {query.sizes[0], query.sizes[1], query.sizes[2], count});
}

template <class N>
BasicLayouts<N> attended_layouts(const Args& args) {
  check_attention<N>(args);
  BasicLayout<N> result = per_query(args, operand_layout<N>(args, attention::Value).sizes[3]);
  if (args[5].boolean()) {
    result.strides[1] = result.sizes[3];
    result.strides[2] = result.sizes[1] * result.sizes[3];
  }
  return {result, per_query(args, N(2))};
}

/// What the backward kernel reads after the four operands.
template <class N>
std::array<BasicLayout<N>, 3> backward_operands(const Args& args) {
  return {per_query(args, operand_layout<N>(args, attention::Value).sizes[3]), per_query(args, N(2)),
          per_query(args, N(1))};
}

template <class N>
BasicLayouts<N> attention_gradients_layout(const Args& args) {
  check_attention<N>(args);
  for (size_t index = attention::operand_count; const BasicLayout<N>& wanted : backward_operands<N>(args)) {
    const auto& given = operand_layout<N>(args, index++);
    if (given.dtype != wanted.dtype || !expect_equal(given.sizes, wanted.sizes))
      fail("expected a tensor like {}, but got {}", to_string(wanted), to_string(given));
  }
  N count = 0;
  for (const size_t index : {attention::Query, attention::Key, attention::Value})
    count += operand_layout<N>(args, index).numel();
  return {BasicLayout<N>::contiguous(args[0].tensor().dtype(), {count})};
}

attention::Geometry<Size> geometry_of(const Args& args, bool is_causal) {
  const Sizes query = args[attention::Query].tensor().symbolic_layout().sizes;
  const Sizes value = args[attention::Value].tensor().symbolic_layout().sizes;
  const Tensor& mask = args[attention::Mask].tensor();
  const Masking masking = mask.rank() == 0              ? Masking::None
                          : mask.dtype() == DType::Bool ? Masking::Bool
                                                        : Masking::Bias;
  attention::Geometry<Size> geometry{query[0],
                                     query[1],
                                     value[1],
                                     query[2],
                                     value[2],
                                     query[3],
                                     value[3],
                                     is_causal ? 1 : 0,
                                     static_cast<int>(masking),
                                     {},
                                     {},
                                     {}};
  for (size_t index = 0; index < attention::operand_count; ++index)
    std::ranges::copy(args[index].tensor().symbolic_layout().strides, geometry.strides[index]);
  return geometry;
}

NativeKernel with_layouts(NativeKernel kernel, const Args& args, const SymbolicLayouts& results) {
  for (size_t index = 0; index < attention::operand_count; ++index)
    kernel.operands.push_back(args[index].tensor().symbolic_layout());
  kernel.results = results;
  return kernel;
}

NativeKernel lower_attention(const Args& args, const SymbolicLayouts& results) {
  attention::Geometry<Size> geometry = geometry_of(args, args[4].boolean());
  std::copy_n(results[0].strides.begin(), 3, geometry.result_strides);
  return with_layouts(attention::forward_kernel(results[0].dtype, geometry), args, results);
}

NativeKernel lower_attention_gradients(const Args& args, const SymbolicLayouts& results) {
  NativeKernel kernel = with_layouts(
      attention::backward_kernel(results[0].dtype, geometry_of(args, args[7].boolean())), args, results);
  for (const SymbolicLayout& layout : backward_operands<Size>(args)) kernel.operands.push_back(layout);
  return kernel;
}

}  // namespace

void declare_attention(Declarations& declarations) {
  declarations.native(
      "rl::attend(Tensor query, Tensor key, Tensor value, Tensor mask, bool is_causal, bool by_position) -> "
      "(Tensor, Tensor)",
      {RUSHLIGHT_FOR_ANY_SIZES(attended_layouts)}, lower_attention);
  declarations.native(
      "rl::attend_backward(Tensor query, Tensor key, Tensor value, Tensor mask, Tensor grad, Tensor "
      "softmaxes, "
      "Tensor means, bool is_causal) -> Tensor",
      {RUSHLIGHT_FOR_ANY_SIZES(attention_gradients_layout)}, lower_attention_gradients);
}

}  // namespace rushlight::core
