"""Attention in blocks, and products of repeated heads, against a direct computation in float64."""

import os
import re

import numpy as np
import pytest

import rushlight

RANDOM = np.random.default_rng(0)
ATTENTION = "torch.scaled_dot_product_attention"


def normal(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def load(parameters, *lines, **options):
    body = "".join(f"    {line}\n" for line in lines)
    return rushlight.load(f"import torch\ndef forward({parameters}):\n{body}".encode(), **options)


def first_and_hot(module, *arguments):
    results = [module(*arguments) for _ in range(4)]
    assert module.stats()["optimized_calls"] > 0
    return results[0], results[-1]


def repeated(heads, query):
    return np.repeat(heads.astype(np.float64), query.shape[1] // heads.shape[1], 1)


def weights_of(query, key, mask=None, is_causal=False):
    scores = query @ repeated(key, query).swapaxes(2, 3) / np.sqrt(query.shape[3])
    if is_causal:
        scores = np.where(np.tri(*scores.shape[2:], dtype=bool), scores, -np.inf)
    if mask is not None:
        scores = scores + (np.where(mask, 0, -np.inf) if mask.dtype == bool else mask)
    peaks = scores.max(3, keepdims=True)
    weights = np.exp(scores - np.where(peaks == -np.inf, 0, peaks))
    return weights / np.maximum(weights.sum(3, keepdims=True), 1)


def attention(query, key, value, mask=None, is_causal=False):
    with np.errstate(invalid="ignore"):
        return weights_of(query, key, mask, is_causal) @ repeated(value, query)


def assert_close(got, want):
    np.testing.assert_allclose(got, want, rtol=0, atol=200 * np.finfo(got.dtype).eps)


# Heads, key heads, queries, keys, depth and width.
SHAPES = [(2, 2, 37, 300, 5, 19), (6, 2, 1, 131, 64, 64), (3, 1, 250, 140, 16, 8), (1, 1, 530, 700, 8, 3)]


def operands(shape, dtype=np.float32):
    heads, key_heads, queries, keys, depth, width = shape
    sizes = [(heads, queries, depth), (key_heads, keys, depth), (key_heads, keys, width)]
    return [normal(2, *size, dtype=dtype) for size in sizes]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_blocks_give_the_direct_result(shape, is_causal, dtype):
    module = load("q, k, v", f"return {ATTENTION}(q, k, v, is_causal={is_causal}, enable_gqa=True)")
    given = operands(shape, dtype)
    for result in first_and_hot(module, *given):
        assert_close(result, attention(*given, is_causal=is_causal))
    assert 'kernel="attend"' in module.graph()


MASKS = {
    "scattered": lambda: RANDOM.random((2, 4, 50, 300)) < 0.5,
    "transposed": lambda: (RANDOM.random((300, 50)) < 0.5).T,
    "padding": lambda: np.arange(300) < np.reshape([7, 129], (2, 1, 1, 1)),
    "late keys": lambda: np.arange(300) > np.full((1, 1), 200),
    "whole queries": lambda: RANDOM.random((50, 1)) < 0.5,
    "bias": lambda: normal(1, 4, 50, 300) * 3,
    "infinite bias": lambda: np.where(np.tri(50, 300, -3), normal(50, 300), -np.inf).astype(np.float32),
}


@pytest.mark.parametrize("kind", MASKS)
def test_masks(kind):
    module = load("q, k, v, mask", f"return {ATTENTION}(q, k, v, mask, enable_gqa=True)")
    given = [*operands((4, 2, 50, 300, 16, 16)), MASKS[kind]()]
    for result in first_and_hot(module, *given):
        assert_close(result, attention(*given))


@pytest.mark.parametrize("length", [4, 300])
@pytest.mark.parametrize("masking", ["mask", "is_causal=True"])
@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("spoiled", range(3))
def test_hidden_infinities_count_as_in_a_direct_computation(spoiled, special, masking, length):
    module = load("q, k, v, mask", f"return {ATTENTION}(q, k, v, {masking})")
    given = [abs(operand) for operand in operands((1, 1, length, length, 8, 8))]
    given[spoiled][0, 0, -1 if spoiled else 1, 2] = special
    mask = np.tri(length, k=-2, dtype=bool)
    want = attention(*given, mask) if masking == "mask" else attention(*given, is_causal=True)
    for result in first_and_hot(module, *given, mask):
        assert_close(result, want)


def test_a_causally_hidden_nan_reaches_back_to_a_multiple_of_512():
    query, key, value = operands((1, 1, 1200, 1200, 8, 8))
    value[0, 0, -1] = np.nan
    result = load("q, k, v", f"return {ATTENTION}(q, k, v, is_causal=True)")(query, key, value)
    assert np.flatnonzero(np.isnan(result).any(3)).tolist() == list(range(1024, 1200))


def test_parts_of_one_projection_at_changing_lengths_on_threads():
    module = load(
        "x",
        "q, k, v = x.unflatten(2, [3, 4, 16]).permute(2, 0, 3, 1, 4).unbind(0)",
        f"return {ATTENTION}(q, k, v, is_causal=True).transpose(1, 2).view(x.size(0), -1, 64)",
        threads=2,
    )
    for length in [20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 2, 300]:
        x = normal(2, length, 192)
        before = module.stats()["optimized_calls"]
        want = attention(*x.reshape(2, length, 3, 4, 16).transpose(2, 0, 3, 1, 4), is_causal=True)
        assert_close(module(x), want.swapaxes(1, 2).reshape(2, length, 64))
    assert module.stats()["optimized_calls"] > before
    assert "threads=2" in module.graph() or len(os.sched_getaffinity(0)) == 1


GRADIENTS = (
    "q, k, v = [x.detach().requires_grad_() for x in [q, k, v]]",
    f"y = {ATTENTION}(q, k, v, is_causal=True, enable_gqa=True)",
    "return torch.autograd.grad([(y * seed).sum()], [q, k, v])",
)


@pytest.mark.parametrize("shape", SHAPES)
def test_gradients(shape):
    query, key, value = operands(shape)
    seed = normal(*query.shape[:3], value.shape[3])
    weights = weights_of(query, key, is_causal=True)
    of_weights = seed @ repeated(value, query).swapaxes(2, 3)
    of_scores = weights * (of_weights - (weights * of_weights).sum(3, keepdims=True)) / np.sqrt(key.shape[3])
    wanted = [of_scores @ repeated(key, query)]
    for each_head in (of_scores.swapaxes(2, 3) @ query, weights.swapaxes(2, 3) @ seed):
        wanted.append(each_head.reshape(2, key.shape[1], -1, *each_head.shape[2:]).sum(2))
    for gradients in first_and_hot(load("q, k, v, seed", *GRADIENTS), query, key, value, seed):
        for got, want in zip(gradients, wanted, strict=True):
            assert_close(got, want)


def test_no_tier_holds_all_the_scores():
    """They would take 64 MB."""
    x = normal(1, 1, 4096, 8)
    first, hot = first_and_hot(load("q, k, v, seed", *GRADIENTS, memory_limit=8 << 20), x, x, x, x)
    assert_close(first[2], hot[2])


REPEATS = {
    "expand": "x[:, :, None].expand(-1, -1, 3, -1, -1).reshape(2, 6, x.size(2), 16)",
    "interleave": "x.repeat_interleave(3, 1)",
}
READERS = {
    "fused": f"{ATTENTION}(q, k, v)",
    "products": "(q @ k.transpose(2, 3) / 4).softmax(3) @ v",
}


@pytest.mark.parametrize("lengths", [[40] * 4, range(40, 52)])
@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("repeat", REPEATS)
def test_repeated_heads_are_read_in_place(repeat, reader, lengths):
    module = load("q, k, v", f"k, v = [{REPEATS[repeat]} for x in [k, v]]", f"return {READERS[reader]}")
    for length in lengths:
        given = operands((6, 2, 1, length, 16, 16))
        assert_close(module(*given), attention(*given))
    assert "rl::Launch" in module.graph()
    assert not re.search(r"Float\(2, 2, 3, \w+, 16,|Float\(2, 6, (40|n0), 16,", module.graph())


@pytest.mark.parametrize("reader", READERS)
def test_a_repeat_keeps_the_values_that_it_was_made_from(reader):
    module = load(
        "q, cache",
        "k = cache.repeat_interleave(3, 1)",
        "v = cache.repeat(1, 3, 1, 1) if q.size(2) > 1 else k",
        "cache[:, :, 0].add_(1)",
        f"return {READERS[reader]}",
    )
    for queries in (1, 1, 1, 1, 2, 2, 2, 2):
        query, cache, _ = operands((6, 2, queries, 40, 16, 16))
        want = attention(query, cache, np.tile(cache, (1, 3, 1, 1)) if queries > 1 else cache)
        assert_close(module(query, cache), want)
    assert module.stats()["optimized_calls"] > 0
