"""Warp's side of the benchmark, on the CPU.

Each kernel is a module of its own, without the gradient code that kjit does not make either.
"""

from functools import partial

import harness
import numpy
import warp as wp
from harness import Rows, require

VERSION = wp.__version__
SIDE = 4096
# As kjit does. Warp already compiles for this processor, and fuses multiply-adds.
wp.config.optimization_level = 3
# Making one is the larger part of a first compile, and pays only for later ones.
wp.config.use_precompiled_headers = False
kernel = wp.kernel(module="unique", enable_backward=False)


@kernel  # type: ignore[misc]
def bump(y: wp.array[float]) -> None:
    i = wp.tid()
    y[i] = y[i] + 1.0


@kernel  # type: ignore[misc]
def axpy(x: wp.array[float], y: wp.array[float]) -> None:
    i = wp.tid()
    y[i] = y[i] + 3.0 * x[i]


@kernel  # type: ignore[misc]
def polynomial(x: wp.array[float], y: wp.array[float]) -> None:
    i = wp.tid()
    value = float(0.0)
    for term in range(1, 17):
        value = value * x[i] + float(term)
    y[i] = value


@kernel  # type: ignore[misc]
def stencil(x: wp.array2d[float], y: wp.array2d[float]) -> None:
    r, c = wp.tid()
    around = x[r, c + 1] + x[r + 1, c] + x[r + 1, c + 2] + x[r + 2, c + 1]
    y[r + 1, c + 1] = around - 4.0 * x[r + 1, c + 1]


@kernel  # type: ignore[misc]
def wave(x: wp.array[float], y: wp.array[float]) -> None:
    i = wp.tid()
    y[i] = wp.sin(x[i]) * wp.exp(-x[i])


def first_compile() -> float:
    """Leaves out Python's start, the import and Warp's own start."""
    wp.init()
    y = wp.zeros(1, dtype=float, device="cpu")
    taken = harness.time_of(lambda: wp.launch(bump, 1, [y], device="cpu"))
    require(y.numpy()[0] == 1)
    return taken


def launch() -> float:
    y = wp.zeros(1, dtype=float, device="cpu")
    taken = harness.host_time(partial(wp.launch, bump, 1, [y], device="cpu"), harness.LAUNCHES)
    require(y.numpy()[0] == harness.LAUNCHES + 1)
    return taken


def loop(function: wp.Kernel, expected: float) -> float:
    """`expected` is y after four launches, where x is 1 and y was 1."""
    shape = (SIDE, SIDE) if function is stencil else (SIDE * SIDE,)
    extent = (SIDE - 2, SIDE - 2) if function is stencil else shape
    x, y = (wp.ones(shape, dtype=float, device="cpu") for _ in range(2))
    taken = harness.host_time(lambda: wp.launch(function, extent, [x, y], device="cpu"), 3)
    require(numpy.isclose(y.numpy().flat[SIDE + 1], expected))
    return taken


SUITES: dict[str, Rows] = {
    "cpu": {
        "first compile in a new process": first_compile,
        "one-element launch": launch,
        "float axpy, 2^24 elements": partial(loop, axpy, 13),
        "16-term polynomial, 2^24 elements": partial(loop, polynomial, 136),
        "5-point stencil, 4,096^2": partial(loop, stencil, 0),
        "sin and exp, 2^24 elements": partial(loop, wave, numpy.sin(1) / numpy.e),
    }
}
