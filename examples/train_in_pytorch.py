"""Does in PyTorch what train_classifier.cpp does without dropout. Its output is pytorch_curve.txt."""

from importlib import import_module
from typing import Any

torch: Any = import_module("torch")
classifier: Any = import_module("classifier")

points, labels = classifier.spirals(192)
weights = [weight.requires_grad_() for weight in classifier.initial_weights(32)]
optimizer = torch.optim.SGD(weights, lr=0.25)
for step in range(601):
    optimizer.zero_grad()
    loss = classifier.loss(weights, points, labels, 0.0)
    loss.backward()
    optimizer.step()
    if step % 20 == 0:
        print(f"{step} {loss.item():.6f}")
