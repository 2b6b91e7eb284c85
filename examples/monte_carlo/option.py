"""A call option on the geometric average of a price over a year, for which there is a formula to check."""

import math

import torch


def forward(paths: int, steps: int) -> torch.Tensor:
    """The discounted payoff of each path. The price starts at the strike."""
    strike, rate, volatility = 100.0, 0.05, 0.2
    drift = (rate - volatility**2 / 2) / steps
    moves = drift + volatility / math.sqrt(steps) * torch.randn(paths, steps)
    average = strike * moves.cumsum(1).mean(1).exp()
    return math.exp(-rate) * (average - strike).clamp(min=0)
