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
        # A query whose keys are all masked gets zeros, not NaN.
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
    tokens, is_token = unnested(src) if src.is_nested else (src, src)
    if src.is_nested:
        assert mask is None, "a nested tensor cannot have a mask as well"
    seen = torch.layer_norm(tokens, [embed_dim], norm_weight_1, norm_bias_1, eps) if norm_first else tokens
    stream = (
        tokens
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
            is_token.squeeze(2).logical_not() if src.is_nested else mask,
            False,
            True,
            1 if src.is_nested else mask_type,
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
    if not norm_first:
        stream = torch.layer_norm(stream, [embed_dim], norm_weight_2, norm_bias_2, eps)
    return nested(stream, is_token) if src.is_nested else stream


# TransformerEncoder hands its layers a nested tensor, which is a batch of sequences without their padding. Here it
# stays padded with zeros, and has one more feature that is 1 for a token and 0 for padding. Its flag (ViewFlags in
# runtime/value/tensor.h) makes all other operators refuse it.
@internal
def nested(padded: Tensor, is_token: Tensor) -> Tensor:
    return toggled(torch.cat([torch.where(is_token, padded, 0), is_token.to(padded.dtype)], 2), 4)


@internal
def unnested(batch: Tensor) -> Tuple[Tensor, Tensor]:
    stored = toggled(batch, 4)
    width = stored.size(2) - 1
    return stored.narrow(2, 0, width), stored.narrow(2, width, 1) != 0


# The mask with all its tokens moved to the front.
@internal
def left_aligned(t: Tensor, mask: Tensor) -> Tensor:
    if t.dim() != 3 or mask.dtype != torch.bool or mask.size() != t.size()[:2]:
        raise RuntimeError("{} is no bool mask for the sequences {}".format(describe(mask), describe(t)))
    return iota(mask.size(1)) < mask.sum([1], True)


def _nested_tensor_from_mask_left_aligned(t: Tensor, mask: Tensor) -> bool:
    return bool(torch.all(left_aligned(t, mask) == mask))


def _nested_tensor_from_mask(t: Tensor, mask: Tensor, mask_check: bool = True) -> Tensor:
    is_token = left_aligned(t, mask)
    if mask_check:
        check_all(is_token == mask, "the mask's tokens must come before its padding")
    return nested(t, is_token.unsqueeze(2))


def to_padded_tensor(self: Tensor, padding: float, output_size: Optional[List[int]] = None) -> Tensor:
    assert self.is_nested, "to_padded_tensor needs a nested tensor, but got {}".format(describe(self))
    tokens, is_token = unnested(self)
    check_all(torch.any(is_token), "to_padded_tensor needs a sequence that is not empty")
    padded = torch.where(is_token, tokens, padding).contiguous()
    if output_size is not None and output_size == padded.size():
        return padded
    longest = padded.narrow(1, 0, int(is_token.sum([1]).max()))
    if output_size is None:
        return longest.contiguous()
    assert len(output_size) == 3, "to_padded_tensor needs three sizes, but got {}".format(output_size)
    extra = [output_size[dim] - longest.size(dim) for dim in range(3)]
    assert min(extra) >= 0, "{} does not fit in the shape {}".format(describe(longest), output_size)
    return torch.constant_pad_nd(longest, [0, extra[2], 0, extra[1], 0, extra[0]], padding)


def _addmm_activation(
    self: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1, use_gelu: bool = False
) -> Tensor:
    product = torch.addmm(self, mat1, mat2, beta=beta, alpha=alpha)
    return torch.gelu(product) if use_gelu else product.relu()
