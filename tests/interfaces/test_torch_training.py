"""The PyTorch losses for training: other costs, matrices, wide embeddings, and steps that never wait for the card."""

import pickle

import numpy as np
import pytest

torch = pytest.importorskip("torch")

import gpudtw  # noqa: E402
from gpudtw.torch import SoftDTWLoss, pairwise, soft_dtw, soft_dtw_costs, soft_pairwise  # noqa: E402
from tests import soft_reference  # noqa: E402
from tests.interfaces.test_torch import batches, host  # noqa: E402
from tests.samples import stack  # noqa: E402
from tests.soft.test_soft import assert_near  # noqa: E402

RAGGED = {"x_lengths": [7, 2, 4], "y_lengths": [1, 5, 3]}


def squared(x, y):
    return (x[:, :, None] - y[:, None]).square().sum(dim=3)


def cosine(x, y):
    return 1 - torch.cosine_similarity(x[:, :, None], y[:, None], dim=3)


class Bilinear(torch.nn.Module):
    def __init__(self, rows, columns):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.linspace(-1, 1, rows * columns).reshape(rows, columns).double())

    def forward(self, x, y):
        return x @ self.weight @ y.transpose(1, 2)


def with_gradients(values, *inputs):
    weights = torch.linspace(-1, 2, values.numel(), device=values.device).reshape(values.shape)
    return values, *torch.autograd.grad((values * weights).sum(), inputs)


def nan_padded(sides, lengths):
    with torch.no_grad():
        for side, own in zip(sides, lengths, strict=False):
            side[torch.arange(side.shape[1]) >= torch.tensor(own)[:, None]] = torch.nan
    return sides


def test_the_gradient_of_costs_is_the_expected_alignment(place):
    costs = torch.tensor(stack(3, 7, 5), device=place, requires_grad=True)
    values = soft_dtw_costs(costs.transpose(1, 2).transpose(1, 2), gamma=0.7, window=1, **RAGGED)
    values.sum().backward()
    for index, (n, m) in enumerate(zip(*RAGGED.values(), strict=True)):
        value, alignment = soft_reference.of_costs(host(costs[index, :n, :m]), 0.7, 1)
        assert_near(host(values[index]), value)
        assert_near(host(costs.grad[index]), np.pad(alignment, [(0, 7 - n), (0, 5 - m)]))
    assert torch.autograd.gradcheck(lambda own: soft_dtw_costs(own.transpose(1, 2), window=2), [costs])
    assert soft_dtw_costs(costs.half()).dtype == torch.float32
    assert soft_dtw_costs(costs[:0]).shape == (0,)


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize("options", [{}, {"divergence": True, "window": 1}, {"divergence": True, "window": 0.3}])
@pytest.mark.parametrize(("name", "function"), [("squared", squared), ("cosine", cosine)])
def test_a_function_gives_what_its_built_in_cost_does(place, name, function, options, on_device):
    x, y = nan_padded(batches(place, channels=3), RAGGED.values())
    lengths = {key: torch.tensor(own, device=place if on_device else "cpu") for key, own in RAGGED.items()}
    outcomes = [with_gradients(soft_dtw(x, y, cost=cost, **options, **lengths), x, y) for cost in (name, function)]
    torch.testing.assert_close(*outcomes)


def test_cosine_is_that_of_the_arrays_with_zeros_and_huge_values(place):
    x, y = (side.detach() * 1e200 for side in batches(place, 1, channels=3))
    x[0, 2] = y[0, 1] = 0
    found = with_gradients(-soft_dtw(x.requires_grad_(), y.requires_grad_(), cost="cosine"), x, y)
    expected = gpudtw.soft_dtw_grad(host(x[0]), host(y[0]), cost="cosine")
    for actual, right in zip((-found[0], *found[1:]), expected, strict=True):
        np.testing.assert_allclose(host(actual[0]), right, rtol=1e-8)


def test_a_learned_cost_is_part_of_the_module(place):
    criterion = pickle.loads(pickle.dumps(SoftDTWLoss(cost=Bilinear(2, 4)))).to(place)
    x, y = batches(place)[0], batches(place, channels=4)[1]
    (weight,) = criterion.parameters()
    assert torch.autograd.gradcheck(lambda *_: criterion(x, y), [weight, x])
    assert "Bilinear" in repr(criterion)


@pytest.mark.parametrize("cost", ["squared", "cosine", squared])
@pytest.mark.parametrize("is_self", [False, True])
@pytest.mark.parametrize("options", [{}, {"divergence": True}, {"divergence": True, "window": 1}])
def test_a_matrix_in_tiles_equals_its_pairs(place, monkeypatch, cost, is_self, options):
    monkeypatch.setattr(pairwise, "CPU_TILE_VALUES", 330 if callable(cost) else 180)
    monkeypatch.setattr(pairwise, "GPU_TILE_VALUES", 330 if callable(cost) else 180)
    lengths = [7, 2, 4, 7, 5], [1, 5, 3]
    x, y = nan_padded([batches(place, 5)[0], batches(place, 3)[1]], lengths)
    other, inputs = (x, (x,)) if is_self else (y, (x, y))
    given = {"x_lengths": lengths[0]} | ({} if is_self else {"y_lengths": lengths[1]})
    matrix = soft_pairwise(*inputs, cost=cost, **given, **options)
    expected = [
        soft_dtw(row[None, :n], column[None, :m], cost=cost, **options)
        for row, n in zip(x, lengths[0], strict=True)
        for column, m in zip(other, lengths[not is_self], strict=True)
    ]
    torch.testing.assert_close(*(with_gradients(own, *inputs) for own in (matrix, torch.cat(expected).view(5, -1))))


def test_matrices_pass_gradcheck_and_may_be_empty(place):
    x, y = batches(place, channels=None)
    assert torch.autograd.gradcheck(lambda x, y: soft_pairwise(x, y[:2], gamma=0.5, window=2), (x, y))
    assert torch.autograd.gradcheck(lambda x: soft_pairwise(x, divergence=True, window=2).triu(1), [x])
    assert not soft_pairwise(x, divergence=True).diagonal().any()
    for cost in "squared", squared:
        assert (soft_pairwise(x[:0], y, cost=cost).shape, soft_pairwise(x, y[:0], cost=cost).shape) == ((0, 3), (3, 0))


@pytest.mark.parametrize("cost", ["squared", squared])
def test_a_matrix_keeps_only_its_inputs(place, cost):
    x, y = batches(place, 20, 30, 30)
    saved = set()
    with torch.autograd.graph.saved_tensors_hooks(lambda own: saved.add(own.untyped_storage().data_ptr()), id):
        soft_pairwise(x, y, cost=cost)
    assert saved == {x.data_ptr(), y.data_ptr()}


@pytest.mark.parametrize(("offset", "gap"), [(1000, 1), (0, 1e-4), (1000, 1e-2)])
@pytest.mark.parametrize("divergence", [False, True])
def test_wide_embeddings_keep_their_digits(place, offset, gap, divergence):
    first = stack(2, 40, 200) + offset
    x, y = (
        torch.tensor(side, dtype=torch.float32, device=place, requires_grad=True)
        for side in (first, first + gap * np.random.default_rng(0).normal(size=first.shape))
    )
    values = soft_dtw(x, y, divergence=divergence)
    by_x, by_y = torch.autograd.grad(values.sum(), (x, y))
    expected = soft_reference.everything(host(x[1]), host(y[1]))  # The terms against themselves are far smaller.
    np.testing.assert_allclose(values[1].item(), expected[0], rtol=1e-4)
    for actual, right in zip((by_x, by_y), expected[1:3], strict=True):
        assert np.linalg.norm(host(actual[1]) - right) < 1e-4 * np.linalg.norm(right)


def test_opcheck(place):
    x, y = batches(place, dtype=np.float32)
    costs, lengths, operators = squared(x, y).detach().requires_grad_(), torch.tensor([7, 2, 4]), torch.ops.gpudtw
    torch.library.opcheck(operators.soft_dtw_costs.default, (costs, lengths, None, 0.5, 0.3, 0, 7, 5, True))
    torch.library.opcheck(operators.soft_pairwise.default, (x, y[:2].detach(), lengths, None, 0.5, 2, True, False))


CALLS = {
    "costs": lambda x, y, lengths: soft_dtw_costs(x @ y.transpose(1, 2), window=2, x_lengths=lengths),
    "cosine": lambda x, y, lengths: soft_dtw(x, y, cost="cosine", divergence=True, x_lengths=lengths),
    "function": lambda x, y, lengths: soft_dtw(x, y, cost=squared, divergence=True, window=1, x_lengths=lengths),
    "matrix": lambda x, y, lengths: soft_pairwise(x, y, cost="cosine", divergence=True, x_lengths=lengths),
    "matrix of a function": lambda x, y, lengths: soft_pairwise(x, y, cost=squared, x_lengths=lengths),
}


@pytest.mark.parametrize("name", CALLS)
def test_compiles_into_one_graph_and_takes_autocast(place, name):
    torch.compiler.reset()
    compiled = torch.compile(CALLS[name], fullgraph=True, backend="aot_eager")
    for count, n in ((3, 7), (4, 9)):
        (x, y), lengths = batches(place, count, n, dtype=np.float32), torch.arange(count, device=place) + 2
        torch.testing.assert_close(*(with_gradients(call(x, y, lengths), x, y) for call in (CALLS[name], compiled)))
    with torch.autocast(place, torch.bfloat16):
        values = CALLS[name](x @ torch.eye(2, device=place), y, lengths)
    assert values.dtype == torch.float32
    torch.testing.assert_close(values, CALLS[name](x, y, lengths), rtol=0.05, atol=0.1)
    assert with_gradients(values, x)[1].isfinite().all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y: soft_dtw(x, y, cost="absolute"), "cost must be"),
        (lambda x, y: soft_dtw(x, y, cost=lambda a, b: squared(b, a)), r"here \(3, 7, 5\), but gave .* \(3, 5, 7\)"),
        (lambda x, y: soft_dtw_costs(x[0]), r"\(batch, n, m\)"),
        (lambda x, y: soft_dtw_costs(x, y_lengths=[1, 3, 1]), r"y_lengths\[1\] is 3"),
        (lambda x, y: soft_pairwise(x, y, x_lengths=[1, 8, 1]), r"x_lengths\[1\] is 8"),
        (lambda x, y: soft_pairwise(x, y, cost=squared, x_lengths=[1, 8, 1]), r"x_lengths\[1\] is 8"),
        (lambda x, y: soft_pairwise(x, y_lengths=[1, 1, 1]), "y_lengths needs y"),
        (lambda x, y: soft_pairwise(x, y[:, :, :1]), "same channels"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(*batches("cpu"))


@pytest.mark.cuda
@pytest.mark.parametrize(("channels", "steps"), [(3, 40), (20, 40), (1, 2500)])
@pytest.mark.parametrize("name", CALLS)
def test_a_step_replays_in_a_cuda_graph_with_new_lengths(card, name, channels, steps):
    x, y = batches(card, 3, steps, steps, channels, np.float32)
    lengths = torch.tensor([steps, 5, 20], device=card)

    def step():
        return [own.detach() for own in with_gradients(CALLS[name](x, y, lengths), x, y)]

    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()
        with torch.cuda.graph(graph, stream=stream):
            captured = step()
        with torch.no_grad():
            x.mul_(0.9), lengths.copy_(lengths.flip(0))
        graph.replay()
        torch.testing.assert_close(captured, step())


@pytest.mark.cuda
def test_a_bad_length_on_the_card_gives_nan(card):
    losses = soft_dtw(*batches(card), x_lengths=torch.tensor([7, 8, 0], device=card), y_lengths=[5, 5, 2])
    assert losses.isnan().tolist() == [False, True, True]
