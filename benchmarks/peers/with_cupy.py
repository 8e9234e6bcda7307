"""CuPy's side of the benchmark."""

from functools import partial

import cupy
import harness
import numpy
from cupy.cuda import nvrtc
from harness import GIBIBYTE, SIDE, TYPES, Rows, require

VERSION = cupy.__version__
DTYPES = {"float": "float32", "half": "float16", "uint8": "uint8"}
# What kjit passes to NVRTC for a small kernel, and what the rows of disk hits give to kjit.
SMALL_OPTIONS = ("--minimal", *(["-no-cache"] if nvrtc.getVersion() >= (12, 9) else []))
HIT_OPTIONS = ("-std=c++17",)
wait = cupy.cuda.runtime.deviceSynchronize


def launch(count: int) -> float:
    kernel = cupy.RawKernel(harness.adding_source(count), "k")
    arrays = tuple(cupy.ones(harness.LAUNCHED, "float32") for _ in range(count))
    grid = (harness.BLOCKS,)
    taken = harness.host_time(lambda: kernel(grid, (256,), arrays), harness.LAUNCHES, wait)
    require(arrays[0].get()[-1] == 1 + max(count - 1, 1) * (harness.LAUNCHES + 1))
    return taken


def checked(work: harness.Work, result: cupy.ndarray, expected: int) -> float:
    work()
    require(result.ravel()[-1].item() == expected)
    return harness.device_time(work, wait)


def element_wise(kind: str, operation: str) -> float:
    size = GIBIBYTE // TYPES[kind][0]
    shape = (size // SIDE, SIDE) if operation == "2-D add" else (size,)
    x, y = cupy.full(shape, 2, DTYPES[kind]), cupy.full(shape, 1, DTYPES[kind])
    if operation == "axpy":
        axpy = cupy.ElementwiseKernel("T a, T x", "T y", "y = y + a * x", "axpy")
        return checked(lambda: axpy(x.dtype.type(3), x, y), y, 7)
    if operation == "select":
        z = cupy.zeros_like(x)
        return checked(lambda: cupy.maximum(x, y, out=z), z, 2)
    return checked(lambda: cupy.add(y, x, out=y), y, 3)


def cast(kind: str, other: str) -> float:
    size = GIBIBYTE // 4
    x, y = cupy.full(size, 2, DTYPES[kind]), cupy.zeros(size, DTYPES[other])
    return checked(lambda: cupy.copyto(y, x, casting="unsafe"), y, 2)


def total() -> float:
    x = cupy.ones(SIDE * SIDE, "float32")
    require(abs(x.sum().item() / x.size - 1) < 1e-3)
    return harness.device_time(x.sum, wait)


def fill() -> float:
    y = cupy.zeros(SIDE * SIDE, "float32")
    return checked(lambda: y.fill(3), y, 3)


def transpose() -> float:
    x, y = cupy.ones((SIDE, SIDE), "float32"), cupy.zeros((SIDE, SIDE), "float32")
    return checked(lambda: cupy.copyto(y, x.T), y, 1)


def upload() -> float:
    host = numpy.ones(GIBIBYTE // 16, "float32")
    y = cupy.zeros(host.size, "float32")
    taken = harness.host_time(lambda: (y.set(host), wait()), 4)
    require(y[-1].item() == 1)
    return taken


def load(code: str, kernel: str, options: tuple[str, ...]) -> object:
    return cupy.RawModule(code=code, options=options).get_function(kernel)


def hit(name: str) -> float:
    code = harness.source(name)
    held: list[object] = []  # So that unloading is not timed.

    def forget() -> None:
        held.clear()
        cupy.clear_memo()

    return harness.host_time(lambda: held.append(load(code, "k", HIT_OPTIONS)), 200, forget)


SUITES: dict[str, Rows] = {
    "overhead": {
        "launch, 1 argument": partial(launch, 1),
        "launch, 16 arguments": partial(launch, 16),
    },
    "kernels": harness.kernel_rows(element_wise, cast, total),
    "memory": harness.memory_rows(fill, transpose, upload),
    "compile": {
        "cold compile, small CUDA": lambda: harness.host_time(
            lambda: load(*harness.distinct("small"), SMALL_OPTIONS), 16
        ),
    },
    "hits": {
        "disk hit, small kernel": partial(hit, "small"),
        "disk hit, CUB kernel": partial(hit, "cub"),
    },
}
