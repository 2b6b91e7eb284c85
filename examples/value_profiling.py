"""Corrects a sensor's readings. Most of the work depends only on the calibration."""

import torch
from torch import Tensor


def forward(readings: Tensor, calibration: Tensor) -> Tensor:
    return torch.tanh(readings @ torch.inverse(calibration @ calibration.t()))
