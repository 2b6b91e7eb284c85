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
    scores = torch.matmul(widened(query), keys.transpose(-2, -1)) * attention_factor(query, scale)
    hidden = float("-inf")
    if is_causal:
        scores = scores.masked_fill(diagonal_numbers(query.size(-2), key.size(-2)) > 0, hidden)
    if attn_mask is None:
        return scores
    # A hidden score that is infinite or NaN gives NaN, as in PyTorch.
    if attn_mask.dtype == torch.bool:
        return scores + torch.where(attn_mask, scalar_tensor(0, scores.dtype), hidden)
    return scores + attn_mask


@internal
def attention_factor(query: Tensor, scale: Optional[float]) -> float:
    return 1 / torch.sqrt(float(query.size(-1))) if scale is None else scale


# A query whose keys are all hidden gets zeros, not NaN.
@internal
def attention_weights(scores: Tensor) -> Tensor:
    if is_recorded(scores) or scores.numel() == 0:
        return torch._safe_softmax(scores, -1)
    # The softmax needs the same maximum, so this is cheaper.
    return scores.softmax(-1).masked_fill(scores.amax([-1], True) == float("-inf"), 0)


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
    weights = torch.dropout(attention_weights(scores), dropout_p, True)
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
    if dropout_p == 0.0 and suits_blocks(query, key, value, attn_mask):
        result = attention_in_blocks(query, key, value, attn_mask, is_causal, scale, enable_gqa)[0]
    else:
        result = torch._scaled_dot_product_attention_math(
            query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
        )[0]
    if dropout_p == 0.0 and is_fused_in_pytorch(query, key, value, attn_mask, enable_gqa):
        return laid_out_like(result, query)
    return result.contiguous()


# The result then has the query's strides, on which a view of it may rely.
@internal
def is_fused_in_pytorch(
    query: Tensor, key: Tensor, value: Tensor, mask: Optional[Tensor], is_grouped: bool
) -> bool:
    rank = query.dim()
    if mask is not None and (mask.dim() not in [2, rank] or is_recorded(mask)):
        return False
    for operand in [query, key, value]:
        if rank not in [3, 4] or operand.dim() != rank or operand.stride(-1) != 1:
            return False
        if operand.size(-1) != query.size(-1) or operand.size()[:-3] != query.size()[:-3]:
            return False
    return key.size(-3) == value.size(-3) and (is_grouped or key.size(-3) in [query.size(-3), 1])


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
    if dropout_p == 0.0 and suits_blocks(query, key, value, attn_mask):
        result, totals = attention_in_blocks(query, key, value, attn_mask, is_causal, scale, True)
    else:
        result = torch.scaled_dot_product_attention(
            query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=True
        )
        totals = attention_scores(query, key, attn_mask, is_causal, scale, True).detach().logsumexp([-1])
    # Decomposed graphs go on to view the result, so it must have the query's strides.
    return laid_out_like(result, query), totals.masked_fill(totals == float("-inf"), 0)


# Otherwise all the scores are computed at once. That is faster for a few, and a mask's gradient needs them.
@internal
def suits_blocks(query: Tensor, key: Tensor, value: Tensor, mask: Optional[Tensor]) -> bool:
    for operand in [query, key, value]:
        if operand.dim() < 2 or operand.numel() == 0 or operand.dtype != query.dtype:
            return False
    if mask is not None:
        if is_recorded(mask) or mask.dtype not in [torch.bool, torch.float32, query.dtype]:
            return False
    is_small = is_always_below(key.size(-2), 33 if is_always_below(query.size(-2), 33) else 17)
    return (
        query.is_floating_point() and not is_small and (not query.is_cuda or suits_a_gpu(query, key, value))
    )


# A GPU's kernel has no gradient, and holds 32 queries in shared memory as float32.
@internal
def suits_a_gpu(query: Tensor, key: Tensor, value: Tensor) -> bool:
    for operand in [query, key, value]:
        if is_recorded(operand) or not is_fixed(operand.size(-1)) or operand.size(-1) > 128:
            return False
    return query.dtype != torch.float64 and not is_always_below(query.size(-2), 16)


# Also gives each query's logsumexp of its scores.
@internal
def attention_in_blocks(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Optional[Tensor],
    is_causal: bool,
    scale: Optional[float],
    is_grouped: bool,
) -> Tuple[Tensor, Tensor]:
    queries = widened(query) * attention_factor(query, scale)
    keys, values = widened(key), widened(value)
    if is_grouped and key.size(-3) != value.size(-3):
        keys, values = shared_heads(key, query, True), shared_heads(value, query, True)
    shared = torch._infer_size(keys.size()[:-2], values.size()[:-2])
    heads = shared[-1] if len(shared) > 0 else 1
    lead = torch._infer_size(query.size()[:-2], shared[:-1] + [1] if is_grouped else shared)
    if attn_mask is not None:
        lead = torch._infer_size(lead, attn_mask.size()[:-2])
    sizes = lead if len(lead) > 0 else [1]
    queries = as_heads(queries, sizes)
    keys, values = as_heads(keys, sizes[:-1] + [heads]), as_heads(values, sizes[:-1] + [heads])
    mask = scalar_tensor(True, torch.bool)
    if attn_mask is not None:
        mask = torch.atleast_2d(attn_mask if attn_mask.dtype == torch.bool else attn_mask.to(queries.dtype))
        mask = as_heads(mask, sizes[:-1] + [mask.size(-3) if mask.dim() > 2 else 1])
        mask = mask.expand(queries.size()[:3] + [keys.size(2)])
    if is_recorded(queries) or is_recorded(keys) or is_recorded(values):
        operands = torch.cat([queries.flatten(), keys.flatten(), values.flatten()])
        all_sizes = queries.size() + keys.size() + values.size()
        result, softmaxes = attend_to_joined(operands, all_sizes, mask, is_causal)
    else:
        by_position = is_fixed(queries.stride(1)) and queries.stride(1) == queries.size(3)
        result, softmaxes = attend(queries, keys, values, mask, is_causal, by_position)
    peaks, totals = softmaxes.detach().view(lead + [query.size(-2), 2]).unbind(-1)
    return result.view(lead + result.size()[2:]).to(query.dtype), peaks + totals.log()


# Broadcasts matrices to `sizes`, whose last counts the heads, and makes one batch of the others.
@internal
def as_heads(matrices: Tensor, sizes: List[int]) -> Tensor:
    spread_out = matrices.expand(sizes + matrices.size()[-2:])
    return spread_out.unsqueeze(0) if len(sizes) == 1 else spread_out.flatten(0, -4)


# The query, key and value are one argument, so that one pass over the scores gives all their gradients.
@internal
def attend_to_joined(
    operands: Tensor, sizes: List[int], mask: Tensor, is_causal: bool
) -> Tuple[Tensor, Tensor]:
    query, key, value = attention_operands(operands, sizes)
    return attend(query, key, value, mask, is_causal, False)


@internal
def attention_operands(operands: Tensor, sizes: List[int]) -> List[Tensor]:
    parts = operands.split([sizes[at] * sizes[at + 1] * sizes[at + 2] * sizes[at + 3] for at in [0, 4, 8]])
    return [parts[index].view(sizes[4 * index : 4 * index + 4]) for index in range(3)]


@internal
def attention_gradient(
    grad: Tensor,
    operands: Tensor,
    sizes: List[int],
    mask: Tensor,
    is_causal: bool,
    result: Tensor,
    softmaxes: Tensor,
) -> Tensor:
    query, key, value = attention_operands(operands, sizes)
    means = (grad * result).sum([3], True)
    if not is_recorded(means):
        return attend_backward(query, key, value, mask, grad, softmaxes, means, is_causal)
    # This gradient will be differentiated in turn, which takes all the scores.
    given: Optional[Tensor] = mask if mask.dim() > 0 else None
    weights = attention_weights(attention_scores(query, key, given, is_causal, 1.0, True))
    of_scores = weights * (grad @ shared_heads(value, query, True).mT - means)
    of_query = of_scores @ shared_heads(key, query, True)
    of_key = (of_scores.mT @ query).unflatten(1, [key.size(1), -1]).sum([2])
    of_value = (weights.mT @ grad).unflatten(1, [key.size(1), -1]).sum([2])
    return torch.cat([of_query.flatten(), of_key.flatten(), of_value.flatten()])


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


# As with `_masked_softmax`, a hidden key may be anything, and a query that sees none gets NaN.
@internal
def attention_without_padding(query: Tensor, key: Tensor, value: Tensor, padding: Optional[Tensor]) -> Tensor:
    visible: Optional[Tensor] = None
    if padding is not None:
        hidden = padding.to(torch.bool)
        key = torch.where(hidden[:, None, :, None], 0, key)
        visible = hidden[:, None, None, :].logical_not()
    result, totals = attention_in_blocks(query, key, value, visible, False, None, False)
    return torch.where(totals.unsqueeze(-1) == float("-inf"), float("nan"), result)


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
    is_padding = mask is not None and mask_type is not None and mask_type == 1 and mask.dim() == 2
    if not need_weights and (mask is None or is_padding) and suits_blocks(queries, keys, values, None):
        mixed = attention_without_padding(queries, keys, values, mask)
        return torch.linear(mixed.transpose(1, 2).flatten(2), proj_weight, proj_bias), None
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
