"""The nested tensor that TransformerEncoder passes between its layers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rushlight

SOURCE = b"""
def layer(x, w):
  one, row = torch.ones(4), w[0]
  return torch._transformer_encoder_layer_fwd(
    x, 4, 2, w, w[:, 0], w[:4], row, False, False, 1e-5, one, row, one, row, w[4:8], row, w[8:], row)

def padded(x, tokens, w):
  nested = torch._nested_tensor_from_mask(x, tokens, False)
  return layer(layer(nested, w), w).to_padded_tensor(0.0, x.size())

def alone(x, w):
  return layer(layer(x, w), w)

def is_aligned(x, tokens):
  return torch._nested_tensor_from_mask_left_aligned(x, tokens)

def misuse(x, tokens):
  return torch._nested_tensor_from_mask(x, tokens) * 2
"""


def test_padding_gives_zeros_and_does_not_reach_the_tokens():
    random = np.random.default_rng(0)
    w = random.standard_normal((12, 4), np.float32)
    module, reference = rushlight.load(SOURCE), rushlight.load(SOURCE, tier="interpreter")
    for width in (4, 4, 4, 5, 6, 7, 8, 9, 10):
        lengths = [width - 1, 2, 0]
        tokens = np.arange(width) < np.array(lengths)[:, None]
        x = random.standard_normal((3, width, 4), np.float32)
        x[~tokens] = np.nan
        result = module.padded(x, tokens, w)
        assert_array_equal(result[~tokens], 0)
        for row, length in enumerate(lengths[:2]):
            assert_allclose(result[row, :length], reference.alone(x[None, row, :length], w)[0], atol=1e-4)
    assert module.stats()["optimized_calls"] > 1


def test_only_padding_at_the_end_counts_as_aligned():
    module, x = rushlight.load(SOURCE), np.ones((1, 3, 4), np.float32)
    assert module.is_aligned(x, np.array([[True, True, False]]))
    assert not module.is_aligned(x, np.array([[True, False, True]]))


def test_other_operators_refuse_a_nested_tensor():
    with pytest.raises(rushlight.Unsupported, match="nested tensors"):
        rushlight.load(SOURCE).misuse(np.ones((1, 2, 4), np.float32), np.array([[True, False]]))
