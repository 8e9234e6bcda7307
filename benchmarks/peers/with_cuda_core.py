"""cuda.core's side of the benchmark, on CuPy's arrays."""

import importlib
from functools import partial
from typing import Any

import cupy
import harness
from cupy.cuda import nvrtc
from harness import Rows, require

core = importlib.import_module("cuda.core")
if not hasattr(core, "Program"):  # Before 0.5.
    core = importlib.import_module("cuda.core.experimental")

VERSION = getattr(core, "__version__", "installed")


def build(code: str) -> Any:
    """Passes the flags that kjit passes to NVRTC for a small kernel."""
    device = core.Device()
    device.set_current()
    major, minor = device.compute_capability
    no_cache = {"no_cache": True} if nvrtc.getVersion() >= (12, 9) else {}
    options = core.ProgramOptions(arch=f"sm_{major}{minor}", minimal=True, **no_cache)
    return core.Program(code, code_type="c++", options=options).compile("cubin")


def launch(count: int) -> float:
    kernel = build(harness.adding_source(count)).get_kernel("k")
    stream = core.Device().create_stream()
    arrays = [cupy.ones(harness.LAUNCHED, "float32") for _ in range(count)]
    cupy.cuda.runtime.deviceSynchronize()
    config = core.LaunchConfig(grid=harness.BLOCKS, block=256)
    work = partial(core.launch, stream, config, kernel, *(array.data.ptr for array in arrays))
    taken = harness.host_time(work, harness.LAUNCHES, stream.sync)
    stream.sync()
    require(arrays[0].get()[-1] == 1 + max(count - 1, 1) * (harness.LAUNCHES + 1))
    return taken


SUITES: dict[str, Rows] = {
    "overhead": {
        "launch, 1 argument": partial(launch, 1),
        "launch, 16 arguments": partial(launch, 16),
    },
    "compile": {
        "cold compile, small CUDA": lambda: harness.host_time(
            lambda: build(harness.distinct("small")[0]), 16
        ),
    },
}
