"""Times engines in turns, so that a machine's changing load falls on all of them alike."""

import statistics
import time
from collections.abc import Callable, Mapping

Call = Callable[[], object]

WARM_UP_CALLS = 32
# Long calls are warm after fewer.
FEWEST_WARM_UP_CALLS = 4
WARM_UP_SECONDS = 1


def seconds(call: Call, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def warm_up(call: Call) -> None:
    seconds(call, FEWEST_WARM_UP_CALLS - 1)
    if seconds(call, 1) * WARM_UP_CALLS < WARM_UP_SECONDS:
        seconds(call, WARM_UP_CALLS - FEWEST_WARM_UP_CALLS)


def microseconds(calls: Mapping[str, Call], rounds: int = 7, pause: float = 0) -> dict[str, float]:
    """The median time of each call. The pause lets an engine's threads stop spinning before the next runs."""
    repeats = {}
    for name, call in calls.items():
        warm_up(call)
        repeats[name] = max(1, int(0.02 / seconds(call, 1)))
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(pause)
            call()
            samples[name].append(seconds(call, repeats[name]))
    return {name: 1e6 * statistics.median(taken) for name, taken in samples.items()}
