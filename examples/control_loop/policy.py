"""Balances inverted pendulums. It stands in for a learnt policy."""

import torch


def forward(state: torch.Tensor) -> torch.Tensor:
    """From each joint's angle and speed to its torque."""
    angle, speed = state.unbind(1)
    return 30 * torch.tanh((-9.81 * angle.sin() - 100 * angle - 20 * speed) / 30)
