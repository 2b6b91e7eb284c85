"""What the benchmarks run, with random weights. Needs torch and torchvision."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import pairwise
from typing import Any

torch: Any = import_module("torch")
nn: Any = torch.nn
programs: Any = import_module("programs")


@dataclass(frozen=True)
class Workload:
    model: Any
    arguments: tuple[Any, ...]
    # How far two engines may differ, as a share of the largest result. Random draws need more.
    tolerance: float = 2e-5
    # The arguments of the later calls of one pass, which have other sizes.
    later: tuple[tuple[Any, ...], ...] = ()

    def calls(self) -> list[tuple[Any, ...]]:
        return [self.arguments, *self.later]

    def traced(self) -> Any:
        return torch.jit.trace(self.model, self.arguments, check_trace=False)


def layers(model: Any, *shape: int) -> Workload:
    return Workload(model.eval().requires_grad_(False), (torch.randn(shape),))


def any_size(model: Any, shapes: list[tuple[int, ...]]) -> Workload:
    return replace(layers(model, *shapes[0]), later=tuple((torch.randn(shape),) for shape in shapes[1:]))


def program(name: str, arguments: list[Any], *weights: tuple[int, ...], tolerance: float = 2e-5) -> Workload:
    """Tracing a call of the scripted function keeps its loops, and makes constants of the weights."""
    scripted = torch.jit.script(getattr(programs, name))
    constants = [torch.randn(shape) / shape[0] ** 0.5 for shape in weights]
    return Workload(lambda *given: scripted(*given, *constants), tuple(arguments), tolerance)


def dense(widths: list[int], activation: Any) -> Any:
    return nn.Sequential(*(nn.Sequential(nn.Linear(a, b), activation()) for a, b in pairwise(widths)))


def unit(given: int, made: int, size: int, stride: int = 1, groups: int = 1) -> Any:
    convolution = nn.Conv2d(given, made, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(made), nn.ReLU())


def separable() -> Any:
    blocks = (
        nn.Sequential(unit(given, given, 3, made // given, given), unit(given, made, 1))
        for given, made in pairwise([32, 32, 64, 64, 128, 128, 256, 256, 256, 512, 512])
    )
    return nn.Sequential(unit(3, 32, 3, 2), *blocks)


def encoder(width: int, heads: int, depth: int) -> Any:
    # The ONNX exporter has no form for the fused layer.
    torch.backends.mha.set_fastpath_enabled(False)
    layer = nn.TransformerEncoderLayer(width, heads, 4 * width, activation="gelu", batch_first=True)
    return nn.TransformerEncoder(layer, depth, enable_nested_tensor=False)


def vision(name: str, sides: list[tuple[int, int]]) -> Workload:
    return any_size(getattr(import_module("torchvision.models"), name)(), [(1, 3, *pair) for pair in sides])


def sentences(lengths: list[int]) -> Workload:
    blocks = nn.Sequential(*(programs.AttentionBlock(384, 6) for _ in range(4)))
    return any_size(blocks, [(1, length, 384) for length in lengths])


def liquid(atoms: int, channels: int, steps: int) -> Workload:
    """The atoms shake, so that each step has another number of neighbours. Each has about 40."""
    start = torch.rand(atoms, 3) * (atoms / 14) ** (1 / 3)
    features = torch.randn(atoms, channels)
    calls = []
    for _ in range(steps):
        places = start + 0.01 * torch.randn(atoms, 3)
        are_near = (torch.cdist(places, places) < 1).fill_diagonal_(False)
        calls.append((places, features, *are_near.nonzero().t().contiguous().clone()))
    shapes = (8, 64), (64, 3 * channels), (channels, channels)
    return replace(program("equivariant_forces", list(calls[0]), *shapes), later=tuple(calls[1:]))


def pairs_of_atoms(atoms: int) -> list[Any]:
    return [3 * torch.rand(atoms, 3), *torch.triu_indices(atoms, atoms, 1).clone()]


def training_batch() -> list[Any]:
    return [torch.randn(64, 100), torch.randn(64, 8), torch.randn(100, 200) / 10, torch.randn(200, 8) / 14]


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "potential": lambda: liquid(300, 64, 6),
    "sentences": lambda: sentences([12, 31, 7, 58, 120, 19, 44, 203]),
    "speech": lambda: sentences([1500]),
    "resnet50": lambda: vision("resnet50", [(224, 224), (256, 320), (288, 192), (160, 256)]),
    "mobilenet": lambda: vision("mobilenet_v3_large", [(224, 224 + 13 * step) for step in range(8)]),
    "policy": lambda: layers(dense([45, 128, 128, 12], nn.ELU), 1, 45),
    "dense": lambda: layers(dense([60, 400, 300, 7], nn.Tanh), 8, 60),
    "filter": lambda: program("gated_filter", [torch.randn(64, 1)], (1, 72), (24, 72), (24, 1)),
    "lstm": lambda: layers(nn.LSTM(1, 24), 1000, 1, 1),
    "primes": lambda: program("count_primes", [torch.tensor(3000)]),
    "forces": lambda: program("forces", pairs_of_atoms(24), (8, 32), (32, 32)),
    "training": lambda: program("weight_gradient", training_batch()),
    "option": lambda: program("barrier_option", [torch.full((50_000,), 100.0)], tolerance=0.1),
    "resnet18": lambda: layers(import_module("torchvision.models").resnet18(), 1, 3, 224, 224),
    "separable": lambda: layers(separable(), 1, 3, 224, 224),
    "encoder-24": lambda: layers(encoder(768, 12, 3), 1, 24, 768),
    "encoder-197": lambda: layers(encoder(384, 6, 4), 1, 197, 384),
    "encoder-512": lambda: layers(encoder(256, 4, 4), 1, 512, 256),
}
