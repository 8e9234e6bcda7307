"""Triton's side of the benchmark, on PyTorch's tensors."""

import itertools
from functools import partial

import harness
import torch
import triton
import triton.language as tl
from harness import GIBIBYTE, SIDE, TYPES, Rows, require

VERSION = triton.__version__
DTYPES = {"float": torch.float32, "half": torch.float16, "uint8": torch.uint8}
wait = torch.cuda.synchronize


@triton.jit  # type: ignore[misc]
def bump(y: tl.tensor) -> None:
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(y + i, tl.load(y + i) + 1)


@triton.jit  # type: ignore[misc]
def axpy(x: tl.tensor, y: tl.tensor, a: tl.constexpr, block: tl.constexpr) -> None:
    i = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(y + i, tl.load(y + i) + tl.load(x + i) * a)


@triton.jit  # type: ignore[misc]
def five_point(x: tl.tensor, y: tl.tensor, side: tl.constexpr, block: tl.constexpr) -> None:
    column = tl.program_id(0) * block + tl.arange(0, block)
    i = (tl.program_id(1) + 1) * side + column
    around = tl.load(x + i - side) + tl.load(x + i - 1) + tl.load(x + i + 1) + tl.load(x + i + side)
    # The edge keeps its zeros. A mask would do that too, but rule out wide stores.
    is_inside = (column > 0) & (column < side - 1)
    tl.store(y + i, tl.where(is_inside, around - 4 * tl.load(x + i), 0.0))


def launch() -> float:
    y = torch.zeros(harness.LAUNCHED, device="cuda")
    grid = (harness.BLOCKS,)
    taken = harness.host_time(lambda: bump[grid](y), harness.LAUNCHES, wait)
    require(y[-1].item() == harness.LAUNCHES + 1)
    return taken


def element_wise(kind: str, a: int) -> float:
    size = GIBIBYTE // TYPES[kind][0]
    block = 4096 // TYPES[kind][0]
    x = torch.full((size,), 2, dtype=DTYPES[kind], device="cuda")
    y = torch.ones_like(x)
    work = partial(axpy[(size // block,)], x, y, a, block)
    work()
    require(y[-1].item() == 1 + 2 * a)
    return harness.device_time(work, wait)


def stencil(block: int) -> float:
    x = (torch.arange(SIDE * SIDE, device="cuda") % 11).float().reshape(SIDE, SIDE)
    y = torch.zeros_like(x)
    work = partial(five_point[(SIDE // block, SIDE - 2)], x, y, SIDE, block)
    work()
    around = x[:-2, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] + x[2:, 1:-1]
    require(torch.equal(y[1:-1, 1:-1], around - 4 * x[1:-1, 1:-1]))
    return harness.device_time(work, wait)


def cold_compile() -> float:
    """Each new constant is a new kernel. The time has one launch in it."""
    x, y = torch.ones(1024, device="cuda"), torch.zeros(1024, device="cuda")
    constants = itertools.count(10)
    taken = harness.host_time(lambda: axpy[(1,)](x, y, next(constants), 1024), 4)
    require(y[-1].item() == sum(range(10, 15)))
    return taken


SUITES: dict[str, Rows] = {
    "overhead": {"launch, 1 argument": launch},
    "kernels": {
        **{
            f"{kind} {operation}": partial(element_wise, kind, a)
            for kind in TYPES
            for operation, a in (("add", 1), ("axpy", 3))
        },
        "5-point stencil, 16,384^2": lambda: min(stencil(block) for block in (512, 1024, 2048)),
    },
    "compile": {"cold compile, dialect, for a launch": cold_compile},
}
