"""The workloads that are programs and not stacks of layers, in TorchScript. workloads.py scripts them."""

import torch
from torch import Tensor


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
