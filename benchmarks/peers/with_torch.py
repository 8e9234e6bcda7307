"""PyTorch's side of the benchmark."""

from functools import partial

import harness
import torch
from harness import GIBIBYTE, SIDE, TYPES, Rows, require

VERSION = torch.__version__
DTYPES = {"float": torch.float32, "half": torch.float16, "uint8": torch.uint8}
wait = torch.cuda.synchronize


def full(shape: tuple[int, ...], value: int, kind: str = "float") -> torch.Tensor:
    return torch.full(shape, value, dtype=DTYPES[kind], device="cuda")


def checked(work: harness.Work, result: torch.Tensor, expected: int) -> float:
    work()
    require(result.ravel()[-1].item() == expected)
    return harness.device_time(work, wait)


def launch() -> float:
    y = full((harness.LAUNCHED,), 0)
    taken = harness.host_time(lambda: y.add_(1), harness.LAUNCHES, wait)
    require(y[-1].item() == harness.LAUNCHES + 1)
    return taken


def element_wise(kind: str, operation: str) -> float:
    size = GIBIBYTE // TYPES[kind][0]
    shape = (size // SIDE, SIDE) if operation == "2-D add" else (size,)
    x, y = full(shape, 2, kind), full(shape, 1, kind)
    if operation == "axpy":
        return checked(lambda: y.add_(x, alpha=3), y, 7)
    if operation == "select":
        z = torch.zeros_like(x)
        return checked(lambda: torch.maximum(x, y, out=z), z, 2)
    return checked(lambda: y.add_(x), y, 3)


def cast(kind: str, other: str) -> float:
    x, y = full((GIBIBYTE // 4,), 2, kind), full((GIBIBYTE // 4,), 0, other)
    return checked(lambda: y.copy_(x), y, 2)


def total() -> float:
    x = full((SIDE * SIDE,), 1)
    require(abs(x.sum().item() / x.numel() - 1) < 1e-3)
    return harness.device_time(x.sum, wait)


def uniform(*shape: int) -> torch.Tensor:
    return torch.rand(shape, device="cuda")


def top() -> float:
    x = uniform(SIDE * SIDE)
    require(0.999 < x.max().item() < 1)
    return harness.device_time(x.max, wait)


def histogram() -> float:
    x = uniform(SIDE * SIDE)
    work = partial(torch.histc, x, bins=256, min=0, max=1)
    require(abs(work().sum().item() / x.numel() - 1) < 1e-3)
    return harness.device_time(work, wait)


def softmax(columns: int) -> float:
    x = uniform((1 << 24) // columns, columns) * 8
    work = partial(torch.softmax, x, dim=1)
    require(abs(work()[-1].sum().item() - 1) < 1e-3)
    return harness.device_time(work, wait)


def product() -> float:
    """cuBLAS, on kjit's inputs and in its precision: TF32 would round them to 10 bits."""
    torch.set_float32_matmul_precision("highest")
    side = 2048
    index = torch.arange(side * side, device="cuda").reshape(side, side)
    a, b, out = (index % 11).float(), (index % 7).float(), full((side, side), 0)
    expected = int((a[-1] * b[:, -1]).sum().item())
    return checked(lambda: torch.mm(a, b, out=out), out, expected)


def fill() -> float:
    y = full((SIDE * SIDE,), 0)
    return checked(lambda: y.fill_(3), y, 3)


def transpose() -> float:
    x, y = full((SIDE, SIDE), 1), full((SIDE, SIDE), 0)
    return checked(lambda: y.copy_(x.t()), y, 1)


def upload() -> float:
    host, y = torch.ones(GIBIBYTE // 16), full((GIBIBYTE // 16,), 0)
    taken = harness.host_time(lambda: (y.copy_(host), wait()), 4)
    require(y[-1].item() == 1)
    return taken


SUITES: dict[str, Rows] = {
    "overhead": {"launch, 1 argument": launch},
    "kernels": {
        **harness.kernel_rows(element_wise, cast, total),
        "tiled matrix product, 2,048^2": product,
    },
    "passes": {
        "total, 2^28 floats": total,
        "total_by_loop, 2^28 floats": total,
        "top, 2^28 floats": top,
        "histogram, 2^28 floats": histogram,
    },
    "algorithms": {f"softmax, rows of {n}": partial(softmax, n) for n in (32, 128, 4096)},
    "memory": harness.memory_rows(fill, transpose, upload),
}
