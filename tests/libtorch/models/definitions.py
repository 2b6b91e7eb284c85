"""The models of the libtorch hosts' tests. scripts/record-hosts saves them next to this file."""

import torch
from torch import Tensor, nn


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 4), nn.Linear(4, 4), nn.Linear(4, 2)
        )
        self.register_buffer("shift", torch.tensor([0.5, -0.5]))
        self.gain = 1.0
        self.labels = ["left", "right"]

    def forward(self, x: Tensor, times: int = 1) -> Tensor:
        return self.layers(x) * self.gain * times + self.shift

    @torch.jit.export
    def both(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The second result is computed from the first."""
        y = self.forward(x, 1)
        return y, (y * y).sum()

    @torch.jit.export
    def halves(self, x: Tensor) -> list[Tensor]:
        """The results are views of one tensor."""
        return self.forward(x, 1).chunk(2, 1)

    @torch.jit.export
    def annotate(self, data: dict[str, Tensor], notes: list[int], name: str | None) -> dict[str, Tensor]:
        data["y" if name is None else name] = self.forward(data["x"], 1)
        notes.append(len(data))
        return data

    @torch.jit.export
    def repeated(self, x: Tensor, count: int) -> Tensor:
        for _ in range(count):
            x = torch.sin(x) + 0.1 * x
        return x.sum()

    @torch.jit.export
    def mode(self, x: Tensor) -> tuple[bool, bool]:
        return torch.is_grad_enabled(), x.requires_grad


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.Linear(5, 2)
        self.register_buffer("hidden", torch.zeros(2))
        self.register_buffer("total", torch.zeros(2))

    def forward(self, x: Tensor) -> Tensor:
        self.hidden = torch.tanh(self.cell(torch.cat([x, self.hidden])))
        self.total.add_(self.hidden)
        return self.hidden + 0.1 * self.total

    @torch.jit.export
    def reset(self) -> None:
        self.hidden = torch.zeros(2)
        self.total = torch.zeros(2)


class Potential(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.site = nn.Linear(3, 3)

    def forward(self, data: dict[str, Tensor]) -> dict[str, Tensor]:
        positions = data["positions"].requires_grad_(True)
        energies = torch.tanh(self.site(positions)).pow(2).sum(1)
        energy = energies.sum()
        slope = torch.autograd.grad([energy], [positions], create_graph=True)[0]
        assert slope is not None
        return {"energy": energy, "energies": energies, "forces": -slope}


def classifier() -> nn.Module:
    return nn.Sequential(nn.Linear(3, 4, bias=False), nn.BatchNorm1d(4), nn.Tanh(), nn.Linear(4, 3))


def noisy() -> nn.Module:
    return nn.Sequential(nn.Linear(3, 32), nn.Dropout(0.5))


MODELS = {
    "net": Net,
    "recurrent": Recurrent,
    "potential": Potential,
    "classifier": classifier,
    "noisy": noisy,
}
