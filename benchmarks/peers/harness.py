"""Runs one peer's side of kjit-bench, and holds what the peers share.

Usage: harness.py MODULE SUITE... Prints a line of JSON for each row that the module
measures, and exits with 127 if the peer is not installed. A module has `VERSION`, and `SUITES`,
which gives the rows of each suite by kjit-bench's names for them.
"""

import fcntl
import importlib
import itertools
import json
import os
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

Work = Callable[[], object]
Measure = Callable[[], float]
Rows = dict[str, Measure]

GIBIBYTE = 1 << 30
SIDE = 1 << 14
BLOCKS = 40
LAUNCHED = BLOCKS * 256
LAUNCHES = 2000
# Each type's size, and the type that it is cast to.
TYPES = {"float": (4, "half"), "half": (2, "float"), "uint8": (1, "float")}
FOLDER = Path(__file__).parent

_numbers = itertools.count()


def require(is_right: object) -> None:
    if not is_right:
        raise RuntimeError("wrong result")


def middle_mean(samples: list[float]) -> float:
    quarter = len(samples) // 4
    return statistics.fmean(sorted(samples)[quarter : len(samples) - quarter])


def time_of(work: Work) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e6


def host_time(work: Work, runs: int, before: Work = lambda: None) -> float:
    """Calls `work` runs + 1 times; the first is not timed."""
    work()
    samples = []
    for _ in range(runs):
        before()
        samples.append(time_of(work))
    return middle_mean(samples)


def device_time(work: Work, wait: Work) -> float:
    """The time of one call in a queue that is long enough to hide the host's."""
    calls = 20

    def queue() -> None:
        for _ in range(calls):
            work()
        wait()

    work()
    wait()
    return min(time_of(queue) for _ in range(2)) / calls


def source(name: str) -> str:
    return (FOLDER / f"{name}.cu").read_text()


def distinct(name: str) -> tuple[str, str]:
    """A source that no cache has, and its kernel's name."""
    kernel = f"k{os.getpid()}_{next(_numbers)}"
    return source(name).replace(" k(", f" {kernel}("), kernel


def adding_source(arrays: int) -> str:
    """A kernel `k` that adds its other arrays, or else 1, to its first."""
    parameters = "".join(f", const float* x{i}" for i in range(1, arrays))
    total = " + ".join(f"x{i}[i]" for i in range(1, arrays)) or "1"
    return f"""extern "C" __global__ void k(float* y{parameters}) {{
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      y[i] += {total};
    }}"""


def kernel_rows(
    element_wise: Callable[[str, str], float], cast: Callable[[str, str], float], total: Measure
) -> Rows:
    return {
        **{
            f"{kind} {operation}": partial(element_wise, kind, operation)
            for kind in TYPES
            for operation in ("add", "axpy", "select", "2-D add")
        },
        **{f"{kind} cast to {to}": partial(cast, kind, to) for kind, (_, to) in TYPES.items()},
        "sum, 2^28 floats": total,
        "sum by a loop, 2^28 floats": total,
    }


def memory_rows(fill: Measure, transpose: Measure, upload: Measure) -> Rows:
    return {
        "fill, 2^28 floats": fill,
        "transposing copy, 16,384^2": transpose,
        "pageable to device, 256 MiB": upload,
    }


def main() -> int:
    # Peers import together, but none measures while another imports or measures.
    lock = os.open(FOLDER / "lock", os.O_CREAT | os.O_RDWR)
    fcntl.flock(lock, fcntl.LOCK_SH)
    try:
        peer = importlib.import_module(sys.argv[1])
    except ModuleNotFoundError:
        return 127
    fcntl.flock(lock, fcntl.LOCK_EX)
    print(json.dumps({"version": str(peer.VERSION)}))
    status = 0
    for suite in sys.argv[2:]:
        for name, measure in peer.SUITES.get(suite, {}).items():
            try:
                print(json.dumps({"row": name, "microseconds": measure()}), flush=True)
            except Exception:
                print(f"{name}: {traceback.format_exc(limit=-2)}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
