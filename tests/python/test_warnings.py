import numpy as np
import pytest

import rushlight

SOURCE = b"""
def f(x, is_late: bool):
  for _ in range(2):
    torch.warn("early")
  if is_late:
    torch.warn("late")
  return x * 2
"""


@pytest.mark.parametrize("tier", ["interpreter", "auto"])
def test_each_place_warns_once(tier):
    events = []
    module = rushlight.load(SOURCE, tier=tier, on_event=events.append)
    for is_late in [False] * 2 + [True] * 4:  # The second warning is first met by optimized code.
        module(np.ones(2), is_late)
    warnings = [event for event in events if event["event"] == "warning"]
    assert [event["message"] for event in warnings] == ["early", "late"]
    assert ":4 in f" in warnings[0]["source"]
    assert module.stats()["optimized_calls"] == (4 if tier == "auto" else 0)
