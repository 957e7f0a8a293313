"""The choice of backend."""

from typing import NamedTuple

import numpy as np

from gpudtw.arrays import Array, Home, is_cupy
from gpudtw.backends.cpu import CpuBackend
from gpudtw.backends.cpu.one_pair import pair_alignment as pair_alignment
from gpudtw.backends.cpu.one_pair import pair_distance as pair_distance
from gpudtw.backends.cuda import CudaBackend, probe
from gpudtw.backends.cuda.cards import Card
from gpudtw.backends.cuda.plans import LONGEST_SERIES
from gpudtw.backends.functions import CpuFunctionBackend, CudaFunctionBackend, compiling, cuda_sweep
from gpudtw.backends.protocol import Backend
from gpudtw.cost import Cost
from gpudtw.options import Options
from gpudtw.series import Collection

CPU = CpuBackend()
# Rough seconds, for deciding whether host arrays are worth sending to a GPU.
START_UP, ROUND_TRIP, A_BYTE = 2.0, 2e-3, 3e-10


class Job(NamedTuple):
    cells: float
    results: int
    dtype: np.dtype
    channels: int
    steps: int  # to transfer
    longest: int
    scale: float = 1.0  # that the series are multiplied by

    @staticmethod
    def between(cells: float, results: int, x: Collection, y: Collection) -> "Job":
        steps, longest = int(x.lengths.sum() + y.lengths.sum()), max(x.longest, y.longest)
        return Job(cells, results, x.work_dtype, x.channels, steps, longest, x.scale)


def choose(options: Options, home: Home, job: Job) -> Backend:
    cost = options.cost.scaled(job.scale)
    cpu = CpuBackend(cost) if cost.built_in else CpuFunctionBackend(cost)
    # A function is compiled now, so that its faults come before any work. A GPU would not notice a bad index.
    needs_checks = not cost.built_in and compiling.compiled(cost.point, job.dtype, job.channels).may_misindex
    if options.device == "cpu" or (options.device == "auto" and needs_checks):
        return cpu
    if options.device == "auto" and home.gpu is None:
        gpu = _worthwhile_gpu(options, job, cpu)
    else:
        gpu = _on(_named_card(options, home, job), home.gpu is not None, cost)
    if gpu is not None and not cost.built_in:
        try:
            cuda_sweep.require_usable(gpu.card, cost.point, job.dtype, job.channels)
        except (RuntimeError, TypeError):
            if options.device != "auto":
                raise
            return cpu
    return gpu or cpu


def _on(card: Card, resident: bool, cost: Cost) -> CudaBackend:
    return (CudaBackend if cost.built_in else CudaFunctionBackend)(card, resident, cost)


def _named_card(options: Options, home: Home, job: Job) -> Card:
    index = _index(options.device, home.gpu)
    if home.gpu is not None and index != home.gpu:
        raise ValueError(f"The arrays are on cuda:{home.gpu}, but device is {options.device!r}. Move them there.")
    if job.longest > LONGEST_SERIES:
        raise ValueError(f'On a GPU a series may have up to {LONGEST_SERIES:,} steps. Pass device="cpu".')
    return probe.usable(index)


def device_for(options: Options, home: Home, job: Job) -> str:
    """What `choose` picks, as an explicit `device` option."""
    backend = choose(options, home, job)
    return f"cuda:{backend.card.index}" if isinstance(backend, CudaBackend) else "cpu"


def holding(array: Array) -> Backend:
    """The backend of the device that an array is on."""
    return CudaBackend(probe.usable(array.device.id), resident=True) if is_cupy(array) else CPU


def best_device(device: str) -> tuple[str, str]:
    """What a `device` option comes to for a large job: an explicit option, and a name for people."""
    try:
        if device != "cpu":
            card = probe.usable(_index(device))
            return f"cuda:{card.index}", CudaBackend(card, resident=False).name
    except RuntimeError:
        if device != "auto":
            raise
    return "cpu", CPU.name


def _index(device: str, default: int | None = None) -> int | None:
    return int(device.partition(":")[2]) if ":" in device else default


def _worthwhile_gpu(options: Options, job: Job, cpu: Backend) -> CudaBackend | None:
    dtype, channels = job.dtype, job.channels
    overhead = ROUND_TRIP if probe.started() else START_UP
    cpu_seconds = job.cells / cpu.cell_rate(dtype, channels)
    if cpu_seconds < overhead or job.longest > LONGEST_SERIES:
        return None
    cpu_seconds /= min(options.threads(), job.results)
    values = job.steps * channels + job.results
    overhead += values * dtype.itemsize * A_BYTE
    if cpu_seconds < overhead:
        return None
    try:
        gpu = _on(probe.usable(None), False, cpu.cost)
    except RuntimeError:
        return None
    if cpu_seconds < ROUND_TRIP + job.cells / gpu.cell_rate(dtype, channels):
        return None  # float64 on a small card can be slower than many cores
    return gpu
