"""The GPU's workloads. Rushlight loads this file as script, and PyTorch imports it.

Each `NAME_inputs` makes the arguments of `NAME` on the anchor's device, with `shrink` times fewer elements.
The benchmarks make eight of the first argument, and take them in turn.
"""

import torch
import torch.nn.functional as F


def copy(x: torch.Tensor) -> torch.Tensor:
    return x.clone()


def copy_inputs(anchor: torch.Tensor, shrink: int) -> list[torch.Tensor]:
    return [torch.randn([(1 << 26) // shrink], device=anchor.device)]


def dropout(x: torch.Tensor) -> torch.Tensor:
    return F.dropout(x, 0.1, True)


def dropout_inputs(anchor: torch.Tensor, shrink: int) -> list[torch.Tensor]:
    return copy_inputs(anchor, shrink)


def large_map(x: torch.Tensor) -> torch.Tensor:
    return torch.sigmoid(x * 1.5) * x + 1


def large_map_inputs(anchor: torch.Tensor, shrink: int) -> list[torch.Tensor]:
    return copy_inputs(anchor, shrink)


def dropout_block(x: torch.Tensor, bias: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
    return residual + F.dropout(F.gelu(bias + x), 0.1, True)


def dropout_block_inputs(anchor: torch.Tensor, shrink: int) -> list[torch.Tensor]:
    rows = max(512 // shrink, 1)
    return [torch.randn(size, device=anchor.device) for size in [[rows, 1024], [1024], [rows, 1024]]]


def asian_option(price: torch.Tensor) -> torch.Tensor:
    prices = torch.zeros_like(price)
    for _ in range(16):
        price = price * (torch.randn_like(price) * 0.05 + 0.001875).exp()
        prices = prices + price
    return (prices / 16 - 100).relu().mean()


def asian_option_inputs(anchor: torch.Tensor, shrink: int) -> list[torch.Tensor]:
    return [torch.full([max(65536 // shrink, 1)], 100.0, device=anchor.device)]


def policy_mlp(
    x: torch.Tensor,
    w1: torch.Tensor,
    b1: torch.Tensor,
    w2: torch.Tensor,
    b2: torch.Tensor,
    w3: torch.Tensor,
    b3: torch.Tensor,
    w4: torch.Tensor,
    b4: torch.Tensor,
) -> torch.Tensor:
    for weight, bias in [(w1, b1), (w2, b2), (w3, b3)]:
        x = F.elu(F.linear(x, weight, bias))
    return F.linear(x, w4, b4)


def policy_mlp_inputs(anchor: torch.Tensor, shrink: int) -> list[torch.Tensor]:
    sizes = [[1, 48], [512, 48], [512], [256, 512], [256], [128, 256], [128], [12, 128], [12]]
    return [torch.randn(size, device=anchor.device) * 0.1 for size in sizes]


def lstm(x: torch.Tensor, weights: list[torch.Tensor]) -> torch.Tensor:
    state = x.new_zeros([1, x.size(1), weights[1].size(1)])
    return torch.lstm(x, [state, state], weights, True, 1, 0.0, False, False, False)[0]


def lstm_inputs(anchor: torch.Tensor, shrink: int) -> tuple[torch.Tensor, list[torch.Tensor]]:
    steps, width = max(128 // shrink, 4), max(128 // shrink, 8)
    sizes = [[4 * width, 32], [4 * width, width], [4 * width], [4 * width]]
    weights = [torch.randn(size, device=anchor.device) * 0.1 for size in sizes]
    return torch.randn([steps, 1, 32], device=anchor.device), weights


def potential(positions: torch.Tensor, weights: list[torch.Tensor]) -> torch.Tensor:
    """The forces of a small message-passing network. Its number of neighbours follows the positions."""
    positions = positions.detach().requires_grad_(True)
    squares = (positions[:, None] - positions[None]).detach().square().sum(-1)
    pairs = ((squares < 25) & (squares > 0)).nonzero()
    centres, others = pairs[:, 0], pairs[:, 1]
    distances = (positions[centres] - positions[others]).square().sum(-1, keepdim=True).sqrt()
    basis = torch.exp(-(distances - torch.arange(16, device=positions.device) / 3).square())
    features = positions.new_ones([positions.size(0), weights[0].size(1)])
    for layer in range(2):
        messages = features[others] * (basis @ weights[2 * layer]) * (torch.cos(distances * 0.628) + 1)
        sums = torch.zeros_like(features).index_add(0, centres, messages)
        features = features + F.silu(sums @ weights[2 * layer + 1])
    gradient = torch.autograd.grad([features.sum()], [positions])[0]
    assert gradient is not None
    return -gradient


def potential_inputs(anchor: torch.Tensor, shrink: int) -> tuple[torch.Tensor, list[torch.Tensor]]:
    atoms, width = max(192 // shrink, 24), max(64 // shrink, 4)
    sizes = [[16, width], [width, width], [16, width], [width, width]]
    weights = [torch.randn(size, device=anchor.device) * 0.05 for size in sizes]
    return torch.rand([atoms, 3], device=anchor.device) * 12.4, weights


def encoder_bf16(x: torch.Tensor, weights: list[torch.Tensor]) -> torch.Tensor:
    """With the sizes of MiniLM."""
    batch, length, width = x.size(0), x.size(1), x.size(2)
    for layer in range(len(weights) // 4):
        heads = F.linear(x, weights[4 * layer]).view([batch, length, 3, -1, 32]).permute([2, 0, 3, 1, 4])
        attended = F.scaled_dot_product_attention(heads[0], heads[1], heads[2])
        attended = attended.transpose(1, 2).reshape([batch, length, width])
        x = F.layer_norm(x + F.linear(attended, weights[4 * layer + 1]), [width])
        hidden = F.gelu(F.linear(x, weights[4 * layer + 2]))
        x = F.layer_norm(x + F.linear(hidden, weights[4 * layer + 3]), [width])
    return x


def encoder_bf16_inputs(anchor: torch.Tensor, shrink: int) -> tuple[torch.Tensor, list[torch.Tensor]]:
    width = max(384 // shrink, 32)
    sizes = [[3 * width, width], [width, width], [4 * width, width], [width, 4 * width]] * max(6 // shrink, 1)
    weights = [(torch.randn(size, device=anchor.device) * 0.05).bfloat16() for size in sizes]
    x = torch.randn([max(8 // shrink, 1), max(128 // shrink, 40), width], device=anchor.device)
    return x.bfloat16(), weights


def convolve(x: torch.Tensor, weights: list[torch.Tensor], index: int, stride: int) -> torch.Tensor:
    filters, padding = weights[2 * index], weights[2 * index].size(2) // 2
    return F.conv2d(x, filters, weights[2 * index + 1], [stride, stride], [padding, padding])


def resnet18(x: torch.Tensor, weights: list[torch.Tensor]) -> torch.Tensor:
    """With each batch norm folded into the convolution before it."""
    x = F.max_pool2d(convolve(x, weights, 0, 2).relu(), [3, 3], [2, 2], [1, 1])
    index = 1
    for stride in [1, 1, 2, 1, 2, 1, 2, 1]:
        branch = convolve(convolve(x, weights, index, stride).relu(), weights, index + 1, 1)
        x = (branch + (x if stride == 1 else convolve(x, weights, index + 2, 2))).relu()
        index += 1 + stride
    return F.linear(x.mean([2, 3]), weights[-1])


def resnet18_inputs(anchor: torch.Tensor, shrink: int) -> tuple[torch.Tensor, list[torch.Tensor]]:
    width, side = max(64 // shrink, 2), max(224 // shrink, 32)
    sizes = [[width, 3, 7, 7], [width]]
    for stride in [1, 1, 2, 1, 2, 1, 2, 1]:
        wider = width * stride
        sizes += [[wider, width, 3, 3], [wider], [wider, wider, 3, 3], [wider]]
        if stride == 2:
            sizes += [[wider, width, 1, 1], [wider]]
        width = wider
    sizes.append([1000, width])
    weights = [torch.randn(size, device=anchor.device) * 0.02 for size in sizes]
    return torch.randn([1, 3, side, side], device=anchor.device), weights
