# Scaled dot-product attention, and the fused forms that torch.nn's transformer layers call in evaluation
# mode.


@internal
def attention_scores(
    query: Tensor,
    key: Tensor,
    attn_mask: Optional[Tensor],
    is_causal: bool,
    scale: Optional[float],
    enable_gqa: bool,
) -> Tensor:
    keys = shared_heads(key, query, enable_gqa)
    factor = 1 / torch.sqrt(float(query.size(-1))) if scale is None else scale
    scores = torch.matmul(widened(query), keys.transpose(-2, -1)) * factor
    hidden = float("-inf")
    if is_causal:
        scores = scores.masked_fill(diagonal_numbers(query.size(-2), key.size(-2)) > 0, hidden)
    if attn_mask is not None:
        scores = (
            torch.where(attn_mask, scores, hidden) if attn_mask.dtype == torch.bool else scores + attn_mask
        )
    return scores


def _scaled_dot_product_attention_math(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Optional[Tensor] = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    dropout_mask: Optional[Tensor] = None,
    *,
    scale: Optional[float] = None,
    enable_gqa: bool = False,
) -> Tuple[Tensor, Tensor]:
    if dropout_mask is not None:
        raise NotImplementedError("attention with a given dropout mask is not supported")
    scores = attention_scores(query, key, attn_mask, is_causal, scale, enable_gqa)
    weights = scores.softmax(-1)
    if attn_mask is not None and scores.numel() > 0:
        # A query that may see nothing gets zeros, not NaN.
        weights = weights.masked_fill(scores.amax([-1], True) == float("-inf"), 0)
    weights = torch.dropout(weights, dropout_p, True)
    return torch.matmul(weights, shared_heads(value, query, enable_gqa)).to(query.dtype), weights.to(
        query.dtype
    )


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Optional[Tensor] = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: Optional[float] = None,
    enable_gqa: bool = False,
) -> Tensor:
    return torch._scaled_dot_product_attention_math(
        query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
    )[0]


def _scaled_dot_product_flash_attention_for_cpu(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    attn_mask: Optional[Tensor] = None,
    scale: Optional[float] = None,
) -> Tuple[Tensor, Tensor]:
    result = torch.scaled_dot_product_attention(
        query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=True
    )
    totals = attention_scores(query, key, attn_mask, is_causal, scale, True).detach().logsumexp([-1])
    # Decomposed graphs go on to view the result, so it must have the query's strides.
    return laid_out_like(result, query), totals.masked_fill(totals == float("-inf"), 0)


# Keys or values, with each head repeated for the query heads that share it.
@internal
def shared_heads(heads: Tensor, query: Tensor, is_grouped: bool) -> Tensor:
    if heads.dtype != query.dtype:
        raise RuntimeError(
            "attention needs one dtype, but got {} and {}".format(describe(query), describe(heads))
        )
    if is_grouped and heads.size(-3) != query.size(-3):
        return widened(heads).repeat_interleave(query.size(-3) // heads.size(-3), -3)
    return widened(heads)


# Whatever its dtype, the mask hides where it is not zero. Its type is 1 if it is [batch, key], and else it broadcasts.
def _masked_softmax(
    self: Tensor, mask: Tensor, dim: Optional[int] = None, mask_type: Optional[int] = None
) -> Tensor:
    hidden = mask.to(torch.bool)
    if mask_type is not None and mask_type == 1 and mask.dim() == 2 and self.dim() == 4:
        hidden = hidden[:, None, None, :]
    return self.masked_fill(hidden.expand(self.size()), float("-inf")).softmax(-1 if dim is None else dim)


def _native_multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim: int,
    num_head: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    proj_weight: Tensor,
    proj_bias: Tensor,
    mask: Optional[Tensor] = None,
    need_weights: bool = True,
    average_attn_weights: bool = True,
    mask_type: Optional[int] = None,
) -> Tuple[Tensor, Optional[Tensor]]:
    if query.dim() != 3 or qkv_weight.size() != [3 * embed_dim, embed_dim] or num_head < 1:
        raise RuntimeError(
            "attention of width {} does not suit the query {} and the weight {}".format(
                embed_dim, describe(query), describe(qkv_weight)
            )
        )
    queries, keys, values = [
        torch.linear(input, weight, bias).unflatten(2, [num_head, -1]).transpose(1, 2)
        for input, weight, bias in zip([query, key, value], qkv_weight.chunk(3), qkv_bias.chunk(3))
    ]
    scores = attention_scores(queries, keys, None, False, None, False)
    weights = (scores.softmax(-1) if mask is None else torch._masked_softmax(scores, mask, -1, mask_type)).to(
        query.dtype
    )
    result = torch.linear(torch.matmul(weights, values).transpose(1, 2).flatten(2), proj_weight, proj_bias)
    if not need_weights:
        return result, None
    return result, weights.mean([1]) if average_attn_weights else weights


def _transformer_encoder_layer_fwd(
    src: Tensor,
    embed_dim: int,
    num_heads: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    proj_weight: Tensor,
    proj_bias: Tensor,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    norm_weight_1: Tensor,
    norm_bias_1: Tensor,
    norm_weight_2: Tensor,
    norm_bias_2: Tensor,
    ffn_weight_1: Tensor,
    ffn_bias_1: Tensor,
    ffn_weight_2: Tensor,
    ffn_bias_2: Tensor,
    mask: Optional[Tensor] = None,
    mask_type: Optional[int] = None,
) -> Tensor:
    seen = torch.layer_norm(src, [embed_dim], norm_weight_1, norm_bias_1, eps) if norm_first else src
    stream = (
        src
        + torch._native_multi_head_attention(
            seen,
            seen,
            seen,
            embed_dim,
            num_heads,
            qkv_weight,
            qkv_bias,
            proj_weight,
            proj_bias,
            mask,
            False,
            True,
            mask_type,
        )[0]
    )
    if norm_first:
        seen = torch.layer_norm(stream, [embed_dim], norm_weight_2, norm_bias_2, eps)
    else:
        stream = torch.layer_norm(stream, [embed_dim], norm_weight_1, norm_bias_1, eps)
        seen = stream
    hidden = torch.linear(seen, ffn_weight_1, ffn_bias_1)
    stream = (
        torch.linear(torch.gelu(hidden) if use_gelu else hidden.relu(), ffn_weight_2, ffn_bias_2) + stream
    )
    return stream if norm_first else torch.layer_norm(stream, [embed_dim], norm_weight_2, norm_bias_2, eps)


# TransformerEncoder asks this before it packs its input into a nested tensor. Told no, it keeps the padding.
def _nested_tensor_from_mask_left_aligned(t: Tensor, mask: Tensor) -> bool:
    return False


def _nested_tensor_from_mask(t: Tensor, mask: Tensor, mask_check: bool = True) -> Tensor:
    raise NotImplementedError(
        "nested tensors are not supported; build the TransformerEncoder with enable_nested_tensor=False"
    )


def to_padded_tensor(self: Tensor, padding: float, output_size: Optional[List[int]] = None) -> Tensor:
    raise RuntimeError("to_padded_tensor needs a nested tensor, but got {}".format(describe(self)))


def _addmm_activation(
    self: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1, use_gelu: bool = False
) -> Tensor:
    product = torch.addmm(self, mat1, mat2, beta=beta, alpha=alpha)
    return torch.gelu(product) if use_gelu else product.relu()
