// Scaled dot-product attention.

#include "runtime/ops/families.h"

namespace rushlight::core {
namespace {

constexpr std::string_view script = R"py(
def scaled_dot_product_attention(query: Tensor, key: Tensor, value: Tensor, attn_mask: Optional[Tensor] = None,
                                 dropout_p: float = 0.0, is_causal: bool = False, *, scale: Optional[float] = None,
                                 enable_gqa: bool = False) -> Tensor:
    keys = shared_heads(key, query, enable_gqa)
    factor = 1 / torch.sqrt(float(query.size(-1))) if scale is None else scale
    scores = torch.matmul(widened(query), keys.transpose(-2, -1)) * factor
    hidden = float("-inf")
    if is_causal:
        scores = scores.masked_fill(diagonal_numbers(query.size(-2), key.size(-2)) > 0, hidden)
    if attn_mask is not None:
        scores = torch.where(attn_mask, scores, hidden) if attn_mask.dtype == torch.bool else scores + attn_mask
    weights = scores.softmax(-1)
    if attn_mask is not None and scores.numel() > 0:
        # A query that may see nothing gets zeros, not NaN.
        weights = weights.masked_fill(scores.amax([-1], True) == hidden, 0)
    weights = torch.dropout(weights, dropout_p, True)
    return torch.matmul(weights, shared_heads(value, query, enable_gqa)).to(query.dtype)

# Keys or values, with each head repeated for the query heads that share it.
@internal
def shared_heads(heads: Tensor, query: Tensor, is_grouped: bool) -> Tensor:
    if heads.dtype != query.dtype:
        raise RuntimeError("attention needs one dtype, but got {} and {}".format(describe(query), describe(heads)))
    if is_grouped and heads.size(-3) != query.size(-3):
        return widened(heads).repeat_interleave(query.size(-3) // heads.size(-3), -3)
    return widened(heads)
)py";

}  // namespace

void declare_attention(Declarations& declarations) { declarations.script("attention.py", script); }

}  // namespace rushlight::core
