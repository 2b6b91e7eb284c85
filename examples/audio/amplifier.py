"""A distortion followed by a low-pass filter, whose memory passes from block to block."""

import torch
import torch.nn.functional as F


def forward(block: torch.Tensor, memory: torch.Tensor, drive: float) -> tuple[torch.Tensor, torch.Tensor]:
    signal = torch.cat([memory, torch.tanh(block * drive)])
    taps = torch.hann_window(memory.size(0) + 1, periodic=False)
    filtered = F.conv1d(signal.view(1, 1, -1), (taps / taps.sum()).view(1, 1, -1))
    return filtered.view(-1), signal[block.size(0) :]
