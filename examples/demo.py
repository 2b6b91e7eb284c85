"""A small recurrent controller."""

import torch
from torch import Tensor


def forward(x: Tensor, h: Tensor, w_x: Tensor, w_h: Tensor, w_out: Tensor) -> Tensor:
    keep, fresh = (torch.matmul(x, w_x) + torch.matmul(h, w_h)).chunk(2, 1)
    gate = torch.sigmoid(keep)
    state = gate * h + (1.0 - gate) * torch.tanh(fresh)
    return torch.clamp(torch.matmul(state, w_out), -1.0, 1.0)
