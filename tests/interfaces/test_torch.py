"""The PyTorch loss."""

import subprocess
import sys

import numpy as np
import pytest

torch = pytest.importorskip("torch")

import gpudtw  # noqa: E402
from gpudtw.torch import SoftDTWLoss, soft_dtw  # noqa: E402
from tests import soft_reference  # noqa: E402
from tests.samples import stack  # noqa: E402
from tests.soft.test_soft import assert_near  # noqa: E402


def batches(place, count=3, n=7, m=5, channels=2, dtype=np.float64):
    sides = stack(count, n, channels, dtype), stack(count, m, channels, dtype, seed=1)
    return [torch.tensor(side, device=place, requires_grad=True) for side in sides]


def host(tensor):
    return tensor.detach().cpu().numpy()


@pytest.mark.parametrize(("channels", "window", "dtype"), [(None, None, np.float32), (3, 0.2, np.float64)])
def test_values_and_gradients_of_padded_items(place, channels, window, dtype):
    x, y = batches(place, 37, 30, 21, channels, dtype)
    x_lengths, y_lengths = np.random.default_rng(0).integers(1, [[31], [22]], (2, 37))
    with torch.no_grad():
        x[torch.arange(30) >= torch.tensor(x_lengths)[:, None]] = torch.nan
    lengths = {"x_lengths": x_lengths.tolist(), "y_lengths": torch.tensor(y_lengths, device=place)}
    losses = soft_dtw(x, y, gamma=0.5, window=window, **lengths)
    (losses * torch.arange(37, device=place)).sum().backward()
    assert (losses.shape, losses.dtype, losses.device) == ((37,), x.dtype, x.device)
    for index, (n, m) in enumerate(zip(x_lengths, y_lengths, strict=True)):
        value, by_x, by_y, _ = soft_reference.everything(host(x[index, :n]), host(y[index, :m]), 0.5, window)
        assert_near(host(losses[index]), value, dtype)
        assert_near(host(x.grad[index, :n]), index * by_x, dtype)
        assert_near(host(y.grad[index, :m]), index * by_y, dtype)
        assert not x.grad[index, n:].any()
        assert not y.grad[index, m:].any()


@pytest.mark.parametrize("options", [{}, {"divergence": True, "window": 1, "x_lengths": [7, 2, 4]}])
def test_gradcheck(place, options):
    assert torch.autograd.gradcheck(lambda x, y: soft_dtw(x, y, gamma=0.8, **options), batches(place))


def test_opcheck(place):
    x, y = batches(place, dtype=np.float32)
    for arguments in (
        (x, y, None, None, 1.0, None, False, True, True),
        (x, y.detach(), torch.tensor([7, 2, 4]), None, 0.5, 0.3, True, True, False),
    ):
        torch.library.opcheck(torch.ops.gpudtw.soft_dtw.default, arguments)


def test_compiles_into_one_graph(place):
    criterion = SoftDTWLoss(0.5, window=2, divergence=True)
    compiled = torch.compile(criterion, fullgraph=True, backend="aot_eager")
    for count, n in ((3, 7), (4, 9)):
        x, y = batches(place, count, n)
        lengths = torch.arange(count) + 2
        losses = [function(x, y, lengths) for function in (criterion, compiled)]
        assert losses[0] == losses[1]
        torch.testing.assert_close(*(torch.autograd.grad(loss, (x, y)) for loss in losses))


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_half_precision_is_computed_in_float32(place, half):
    x, y = batches(place, dtype=np.float32)
    with torch.autocast(place, half):
        predicted = x @ torch.eye(2, device=place) * 30
        losses = soft_dtw(predicted, y)
    losses.sum().backward()
    assert (predicted.dtype, losses.dtype) == (half, torch.float32)
    assert torch.equal(losses, soft_dtw(predicted.float(), y))
    assert x.grad.isfinite().all()


@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
@pytest.mark.parametrize("options", [{}, {"window": 1}, {"gamma": 0}, {"x_lengths": [12] + [5] * 69}])
def test_a_bad_value_spoils_only_its_own_item(place, bad, options):
    x, y = batches(place, 70, 12, 12, None, np.float32)
    clean = soft_dtw(x, y, **options)
    for step in (0, 6, 11):
        spoiled = x.detach().clone()
        spoiled[0, step] = bad
        losses = soft_dtw(spoiled.requires_grad_(), y, **options)
        assert losses[0].isnan() if bad != bad else not losses[0].isfinite()
        assert torch.equal(losses[1:], clean[1:])
        by_clean = torch.autograd.grad(clean.sum(), y, retain_graph=True)[0]
        assert torch.equal(torch.autograd.grad(losses.sum(), y)[0][1:], by_clean[1:])


def test_views_reductions_and_empty_batches(place):
    x, y = batches(place, n=14)
    views = x[:, ::2], y[:1].expand(3, -1, -1)
    losses = SoftDTWLoss(reduction="none")(*views)
    assert_near(host(losses), [soft_reference.value(host(own), host(y[0])) for own in views[0]])
    assert SoftDTWLoss()(*views) == losses.mean()
    assert SoftDTWLoss(reduction="sum")(*views) == losses.sum()
    assert soft_dtw(x[:0], y[:0]).shape == (0,)


def test_nothing_but_gradients_is_kept(place):
    x, y = batches(place, n=40, m=40)
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: saved.append(tensor.numel()), lambda _: None):
        soft_dtw(x, y.detach())
    assert sum(saved) == x.numel()


def test_weights_may_be_bfloat16():
    weights = torch.tensor([0, 0, 1], dtype=torch.bfloat16)
    assert gpudtw.medoid(stack(3, 8), weights=weights) == 2


def test_a_second_derivative_is_refused():
    x, y = batches("cpu")
    with pytest.raises(RuntimeError, match="no second derivative"):
        torch.autograd.grad(soft_dtw(x, y).sum(), x, create_graph=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gamma": -1}, "gamma must not be negative"),
        ({"window": 1.0}, "ambiguous"),
        ({"x_lengths": [7, 8, 7]}, r"x_lengths\[1\] is 8, but x has room for 1 to 7"),
        ({"y_lengths": [0, 1, 1]}, r"y_lengths\[0\] is 0"),
        ({"x_lengths": [7, 7]}, "one integer for each of the 3 items"),
        ({"x_lengths": [7.0, 7.0, 7.0]}, "one integer"),
        ({"y": torch.zeros(3, 5, 2, device="meta")}, "x is on cpu but y is on meta"),
        ({"y": torch.zeros(3, 2, 5)}, r"\(3, 7, 2\) and \(3, 2, 5\)"),
        ({"y": torch.zeros(3, 0, 2)}, "at least one step"),
        ({"y": np.zeros((3, 5, 2))}, "y must be a tensor"),
    ],
)
def test_bad_input(change, message):
    x, y = batches("cpu")
    with pytest.raises((ValueError, TypeError), match=message):
        soft_dtw(**{"x": x, "y": y, **change})


def test_bad_options_fail_when_the_module_is_made():
    with pytest.raises(ValueError, match="reduction"):
        SoftDTWLoss(reduction="average")
    with pytest.raises(ValueError, match="gamma"):
        SoftDTWLoss(-0.1)


def test_without_torch_the_extra_is_named():
    code = "import sys; sys.modules['torch'] = None; import gpudtw.torch"
    assert (
        'pip install ".[torch]"' in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


@pytest.mark.cuda
def test_work_queues_on_the_current_stream_without_a_wait(card):
    x, y = batches(card, 8, 300, 300, 2, np.float32)
    options = {"divergence": True, "x_lengths": [300, 100] * 4}
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        for _ in range(2):  # compiles, and fills the allocators' caches
            torch.cuda._sleep(100_000_000)
            expected = soft_dtw(x * 2, y, **options)
            expected.sum().backward()
        torch.cuda.synchronize()
        torch.cuda._sleep(600_000_000)
        losses = soft_dtw(x * 2, y, **options)
        losses.sum().backward()
        assert not torch.cuda.current_stream().query()
        assert torch.equal(losses, expected)


@pytest.mark.cuda
def test_memory_is_torchs_and_tables_are_brief(card, real_cupy):
    x, y = batches(card, 16, 1000, 1000, 2, np.float32)
    soft_dtw(x, y, x_lengths=[1000, 900] * 8)
    pool, table = real_cupy.get_default_memory_pool(), 16 * 1000 * 1000 * 4
    pool.free_all_blocks()
    pooled, before = pool.total_bytes(), torch.cuda.memory_allocated()
    for tracked, least, most in ((False, 0, table / 20), (True, table / 20, table / 2)):
        torch.cuda.reset_peak_memory_stats()
        with torch.set_grad_enabled(tracked):
            losses = soft_dtw(x, y, x_lengths=[1000, 900] * 8)
        assert least < torch.cuda.max_memory_allocated() - before < most
        assert torch.cuda.memory_allocated() - before < 3 * x.nbytes
        assert losses.isfinite().all()
    assert pool.total_bytes() <= pooled
