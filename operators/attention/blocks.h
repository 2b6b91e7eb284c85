#pragma once

// Attention and its gradient, block by block. Only a few rows of scores exist at a time, for one block of
// keys. The softmax runs from block to block, and the gradient computes the scores again.

#include "runtime/kernel/native_kernel.h"

namespace rushlight::core::attention {

/// The operands of both kernels, which are read in place. Each is [batch, head, position, feature], but the
/// mask is [batch, head, query, key].
enum Operand : uint8_t { Query, Key, Value, Mask, operand_count };

enum class Masking : uint8_t { None, Bool, Bias };

/// PyTorch multiplies causally hidden values by 0 up to the next multiple of this many keys. So an infinity
/// or NaN among those spoils a query's result, and a later one does not.
inline constexpr int64_t causal_reach = 512;

/// The longest query, key or value that a GPU's kernel takes. `suits_a_gpu` in the library repeats it.
inline constexpr int64_t most_features_on_a_gpu = 128;

/// The kernels' parameters, in their order.
template <class N>
struct Geometry {
  N batch, heads, key_heads, queries, keys, depth, width;
  N is_causal, masking;
  N result_strides[3];
  N strides[operand_count][4];
  N offsets[operand_count];
};

/// The buffers are the operands, the result, a dense RunningSoftmax for each query, and the scratch memory.
NativeKernel forward_kernel(DType dtype, const Geometry<Size>& geometry);

/// After the operands come the result's gradient, the softmaxes, and each query's product of the result with
/// its gradient, all dense. Its one result has the dense gradients of the query, key and value, in a row.
NativeKernel backward_kernel(DType dtype, const Geometry<Size>& geometry);

}  // namespace rushlight::core::attention
