"""The workloads that are not stacks of PyTorch's layers. workloads.py scripts the functions."""

import torch
from torch import Tensor


class AttentionBlock(torch.nn.Module):
    """A transformer's layer whose trace serves any length."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        nn = torch.nn
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Linear(width, width)
        self.dense = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        parts = self.project(tokens).reshape(1, -1, 3, self.heads, tokens.size(2) // self.heads)
        attended = torch.nn.functional.scaled_dot_product_attention(*parts.permute(2, 0, 3, 1, 4).unbind())
        tokens = tokens + self.mix(attended.transpose(1, 2).flatten(2))
        return tokens + self.dense(tokens)


def gated_filter(samples: Tensor, given: Tensor, held: Tensor, mixer: Tensor) -> Tensor:
    """A GRU written by hand, which an audio plug-in runs sample by sample."""
    state = samples.new_zeros([1, held.size(0)])
    block = []
    for position in range(samples.size(0)):
        new = (samples[position] * given).chunk(3, 1)
        old = (state @ held).chunk(3, 1)
        proposal = torch.tanh(new[2] + torch.sigmoid(new[0] + old[0]) * old[2])
        state = proposal + torch.sigmoid(new[1] + old[1]) * (state - proposal)
        block.append(state @ mixer)
    return torch.cat(block)


def count_primes(limit: Tensor) -> Tensor:
    """Trial division: nothing but ints and branches."""
    found = 0
    for number in range(2, int(limit)):
        divisor = 2
        while divisor * divisor <= number and number % divisor != 0:
            divisor += 1
        found += int(divisor * divisor > number)
    return torch.tensor(found)


def forces(atoms: Tensor, first: Tensor, second: Tensor, radial: Tensor, hidden: Tensor) -> Tensor:
    """Minus the gradient of a learned energy over pairs of atoms."""
    moving = atoms.detach().requires_grad_()
    distance = (moving.index_select(0, first) - moving.index_select(0, second)).pow(2).sum(1, True).sqrt()
    waves = torch.sin(distance * torch.arange(1, radial.size(0) + 1)) / distance
    energy = (torch.tanh(torch.tanh(waves @ radial) @ hidden) * torch.exp(-distance)).sum()
    gradient = torch.autograd.grad([energy], [moving])[0]
    assert gradient is not None
    return -gradient


def equivariant_forces(
    atoms: Tensor,
    features: Tensor,
    receivers: Tensor,
    senders: Tensor,
    radial: Tensor,
    paths: Tensor,
    mixer: Tensor,
) -> Tensor:
    """Two rounds of messages, each the outer product of a neighbour's features with the bond's harmonics."""
    moving = atoms.detach().requires_grad_()
    bond = moving.index_select(0, senders) - moving.index_select(0, receivers)
    distance = bond.pow(2).sum(1, True).sqrt()
    x, y, z = (bond / distance).unbind(1)
    harmonics = torch.stack([x * 0 + 1, x, y, z, x * y, y * z, x * z, x * x - y * y, 3 * z * z - 1], 1)
    waves = torch.sin(distance * torch.arange(1, radial.size(0) + 1)) * (1 - distance)
    weights = (torch.nn.functional.silu(waves @ radial) @ paths).chunk(3, 1)
    channels = features.size(1)
    for _ in range(2):
        sent = features.index_select(0, senders)
        pieces = []
        for degree in range(3):
            own = harmonics[:, degree * degree : (degree + 1) * (degree + 1)]
            pieces.append(((sent * weights[degree]).unsqueeze(2) * own.unsqueeze(1)).flatten(1))
        totals = features.new_zeros([features.size(0), 9 * channels]).index_add(
            0, receivers, torch.cat(pieces, 1)
        )
        for part in totals.split([channels, 3 * channels, 5 * channels], 1):
            features = features + torch.tanh(part.unflatten(1, [channels, -1]).pow(2).sum(2) / 40 @ mixer)
    gradient = torch.autograd.grad([features.sum()], [moving])[0]
    assert gradient is not None
    return -gradient


def weight_gradient(batch: Tensor, targets: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    """One step of fitting a network of two layers."""
    weights = [lower.detach().requires_grad_(), upper.detach().requires_grad_()]
    error = (torch.tanh(batch @ weights[0]) @ weights[1] - targets).pow(2).mean()
    gradients = torch.autograd.grad([error], weights)
    for_lower, for_upper = gradients[0], gradients[1]
    assert for_lower is not None
    assert for_upper is not None
    return torch.cat([for_lower, for_upper.t()])


def barrier_option(price: Tensor) -> Tensor:
    """The value of an up-and-out call, by Monte Carlo over 12 months."""
    highest = price
    for _ in range(12):
        price = price * torch.exp(torch.randn_like(price) * 0.06 - 0.0018)
        highest = torch.maximum(highest, price)
    return torch.where(highest < 140.0, (price - 100.0).clamp_min(0.0), 0.0).mean()
