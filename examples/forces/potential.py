"""Lennard-Jones atoms. It stands in for a learnt potential, which gets its forces in the same way."""

import torch


def forward(positions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """From positions[atom, axis] to the energy and forces[atom, axis]."""
    positions = positions.detach().requires_grad_()
    itself = torch.eye(positions.size(0), dtype=positions.dtype)
    squares = (positions[:, None] - positions[None]).square().sum(2) + itself
    sixth = (1 - itself) / squares**3
    energy = 2 * (sixth * sixth - sixth).sum()
    slope = torch.autograd.grad([energy], [positions])[0]
    assert slope is not None
    return energy.detach(), -slope
