"""The choice of backend."""

from typing import NamedTuple

import numpy as np

from gpudtw._backends.cpu import CpuBackend, tracing
from gpudtw._backends.cpu.one_pair import pair_alignment as pair_alignment
from gpudtw._backends.cpu.one_pair import pair_distance as pair_distance
from gpudtw._backends.cuda import CudaBackend, probe, soft_sides, tuning
from gpudtw._backends.cuda.cards import Card
from gpudtw._backends.cuda.plans import MAX_GPU_STEPS as MAX_GPU_STEPS
from gpudtw._backends.defined import CpuDefinedBackend, CudaDefinedBackend
from gpudtw._backends.protocol import Aligner, Backend
from gpudtw._backends.stepped import CpuSteppedBackend, CudaSteppedBackend
from gpudtw._backends.stepped.devices import MatrixSweep
from gpudtw._backends.stepped.last_row import last_row as last_row
from gpudtw._backends.stepped.sweeping import SteppedAligner
from gpudtw._backends.user_cost import CpuFunctionBackend, CudaFunctionBackend, compiling, cuda_sweep, point_function
from gpudtw._core.arrays import Array, is_cupy
from gpudtw._core.batch import PaddedBatch
from gpudtw._core.location import ArrayLocation
from gpudtw._core.messages import about
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import Options
from gpudtw.measures.band import band_cells, band_width
from gpudtw.measures.cost import SQUARED, Cost
from gpudtw.measures.window import Window

CPU = CpuBackend()
# Rough seconds, for deciding whether host arrays are worth sending to a GPU.
START_UP, ROUND_TRIP, SECONDS_PER_BYTE = 2.0, 2e-3, 3e-10


class Job(NamedTuple):
    """A rough size, from which a device is chosen."""

    cells: float  # of a distance, that would take as long
    results: int
    dtype: np.dtype
    channels: int
    steps: int  # to transfer
    longest: int
    scale: float = 1.0  # that the series are multiplied by

    @staticmethod
    def of(x: Collection, y: Collection, pairs: int, window: Window, effort: float = 1) -> "Job":
        """The job of so many pairs of typical lengths. Each cell takes `effort` times as long as a distance's."""
        x_steps, y_steps = (int(side.lengths.sum()) if side.ragged else len(side) * side.longest for side in (x, y))
        n, m = -(-x_steps // len(x)), -(-y_steps // len(y))
        cells = band_cells(n, m, band_width(n, m, window.radius(max(n, m)))) * float(effort) * pairs
        return Job(cells, pairs, x.work_dtype, x.channels, x_steps + y_steps, max(x.longest, y.longest), x.scale)


def choose(options: Options, location: ArrayLocation, job: Job) -> Backend:
    if options.has_several_cards:
        raise ValueError(
            about("device", f"is {options.device}, but this call runs on one card. Name one, as in cuda:0.")
        )
    cost = options.cost.scaled(job.scale)
    cpu = CPU if cost is SQUARED else _classes(cost)[0](cost)
    # A function is compiled now, so that its faults come before any work. A GPU would not notice a bad index.
    function, channels = (None, 0) if cost.traits.scalable else point_function(cost, job.channels)
    needs_checks = function is not None and compiling.compiled(function, job.dtype, channels).may_misindex
    if function is not None and cost.traits.stepped:
        if options.device not in ("auto", "cpu"):
            raise ValueError('With a step pattern, an open end or a shaped window, a cost function needs device="cpu".')
        return cpu
    if options.device == "cpu" or (options.device == "auto" and needs_checks):
        return cpu
    if options.device == "auto" and location.gpu is None:
        gpu = _worthwhile_gpu(options, job, cpu)
    else:
        gpu = _on(_named_card(options, location, job), location.gpu is not None, cost)
    if gpu is not None and function is not None:
        try:
            cuda_sweep.require_usable(gpu.card, function, job.dtype, channels)
        except (RuntimeError, TypeError):
            if options.device != "auto":
                raise
            return cpu
    if gpu is not None:
        seconds = job.cells / gpu.cell_rate(job.dtype, job.channels)
        gpu.tunes = options.is_part_of_long_job or seconds >= tuning.LONG_JOB_SECONDS
    return gpu or cpu


def _on(card: Card, resident: bool, cost: Cost) -> CudaBackend:
    return _classes(cost)[1](card, resident, cost)


def _classes(cost: Cost) -> tuple[type[CpuBackend], type[CudaBackend]]:
    if cost.traits.stepped:
        return CpuSteppedBackend, CudaSteppedBackend
    if not cost.traits.paddable:
        return CpuFunctionBackend, CudaFunctionBackend
    return (CpuDefinedBackend, CudaDefinedBackend) if cost.traits.has_own_cell else (CpuBackend, CudaBackend)


def _named_card(options: Options, location: ArrayLocation, job: Job) -> Card:
    index = _index(options.device, location.gpu)
    if location.gpu is not None and index != location.gpu:
        raise ValueError(f"The arrays are on cuda:{location.gpu}, but device is {options.device!r}. Move them there.")
    if job.longest > MAX_GPU_STEPS:
        raise ValueError(f'On a GPU a series may have up to {MAX_GPU_STEPS:,} steps. Pass device="cpu".')
    return probe.usable(index, options.card_position)


def settled(options: Options, location: ArrayLocation, job: Job) -> Options:
    """Options that hold each part of a job to what `choose` picks for the whole."""
    if isinstance(backend := choose(options, location, job), CudaBackend):
        return options.replace(device=f"cuda:{backend.card.index}", is_part_of_long_job=backend.tunes)
    return options.replace(device="cpu")


def each_card(options: Options, location: ArrayLocation) -> list[Options]:
    """Options for each card that they name. One that is not usable is an error if it is named, or if all are so."""
    if not options.has_several_cards:
        return [options]
    if location.gpu is not None:
        raise ValueError(f"Only host arrays are shared among cards, but these are on cuda:{location.gpu}.")
    return [options.replace(device=f"cuda:{card.index}") for card in _cards(options.device)]


def _cards(device: str) -> list[Card]:
    return probe.all_usable() if device == "cuda:all" else [probe.usable(_index(one)) for one in device.split(",")]


def table_aligner(costs: np.ndarray, dtype: np.dtype, window: Window, cost: Cost) -> Aligner:
    """An aligner for one table of the caller's own point costs, which it sums in `dtype` on the CPU."""
    return SteppedAligner(MatrixSweep(cost, costs, dtype, window.radius(max(costs.shape))), np.zeros(1, np.int64))


def steps_of(crossings: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (row, column) steps of some `Paths`, one path after another, and where each ends."""
    if crossings.ndim == 2:
        return tracing.steps_of(crossings, lengths)
    counts = (crossings[:, :, 1] - crossings[:, :, 0] + 1) * (crossings[:, :, 0] >= 0)
    cells = np.repeat(np.arange(counts.size), counts.ravel())
    columns = (crossings[:, :, 1].ravel() + 1 - counts.cumsum())[cells] + np.arange(len(cells))
    return np.column_stack((cells % counts.shape[1], columns)), counts.sum(axis=1).cumsum()


def holding(array: Array) -> Backend:
    """The backend of the device that an array is on."""
    return CudaBackend(probe.usable(array.device.id), resident=True) if is_cupy(array) else CPU


def with_lengths_on_card(
    location: ArrayLocation, sides: list[PaddedBatch], lengths: list[Array], window: Window, values: Array
) -> list[PaddedBatch]:
    """Two full batches, cut to int64 lengths of which one may be None. A bad length makes that pair's value NaN."""
    return soft_sides.with_lengths_on_card(probe.usable(location.gpu), location, sides, lengths, window, values)


def best_device(device: str) -> tuple[str, str]:
    """What a `device` option comes to for a large job: an explicit option, and a name for people."""
    try:
        if device != "cpu":
            cards = _cards(device)
            names = ", ".join(CudaBackend(card, resident=False).name for card in cards)
            return ",".join(f"cuda:{card.index}" for card in cards), names
    except RuntimeError:
        if device != "auto":
            raise
    return "cpu", CPU.name


def _index(device: str, default: int | None = None) -> int | None:
    return int(device.partition(":")[2]) if ":" in device else default


def _worthwhile_gpu(options: Options, job: Job, cpu: Backend) -> CudaBackend | None:
    dtype, channels = job.dtype, job.channels
    cpu_seconds = job.cells / cpu.cell_rate(dtype, channels)
    if cpu_seconds < ROUND_TRIP or job.longest > MAX_GPU_STEPS:
        return None
    if cpu_seconds < (overhead := ROUND_TRIP if probe.started() else START_UP):
        return None
    cpu_seconds /= min(options.threads(), job.results)
    values = job.steps * channels + job.results
    overhead += values * dtype.itemsize * SECONDS_PER_BYTE
    if cpu_seconds < overhead:
        return None
    try:
        gpu = _on(probe.usable(None, options.card_position), False, cpu.cost)
    except RuntimeError:
        return None
    if cpu_seconds < ROUND_TRIP + job.cells / gpu.cell_rate(dtype, channels):
        return None  # float64 on a small card can be slower than many cores
    return gpu
