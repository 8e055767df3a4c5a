"""Each kernel against stock PyTorch in float64, on shapes that end in the middle of a register, tile or strip."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from knowstfm.kernels import linear
from knowstfm.kernels.functions import Gelu, Normalise
from knowstfm.models.layers import attend
from knowstfm.models.nanotabicl import rotate
from torch.testing import assert_close

TOLERANCES = {torch.float32: 2e-5, torch.bfloat16: 0.025}
quick = settings(max_examples=60, deadline=None, derandomize=True)
dtypes, threads = st.sampled_from(list(TOLERANCES)), st.integers(1, 3)


@pytest.fixture(autouse=True, scope="module")
def same_threads_afterwards():
    before = torch.get_num_threads()
    yield
    torch.set_num_threads(before)


def among_nans(*shape, dtype=torch.float32):
    """Random numbers with NaN after the end of every axis, so that reading too far shows."""
    whole = torch.full([length + 1 for length in shape], torch.nan, dtype=dtype)
    return whole[tuple(map(slice, shape))].normal_()


def check(fast, stock, inputs, workers, tolerance):
    """The results, and the gradients of all inputs."""
    torch.set_num_threads(workers)
    exact = [part.double().requires_grad_() for part in inputs]
    inputs = [part.detach().requires_grad_() for part in inputs]
    result, expected = fast(*inputs), stock(*exact)
    grad = among_nans(*result.shape, dtype=result.dtype)
    grads, expected_grads = (
        torch.autograd.grad(result, inputs, grad),
        torch.autograd.grad(expected, exact, grad.double()),
    )
    for got, wanted in zip([result, *grads], [expected, *expected_grads], strict=True):
        assert_close(got.double(), wanted, rtol=0, atol=tolerance * max(wanted.abs().max().item(), 1))


def textbook_attention(query, key, value, bias=0):
    return (query @ key.mT * query.shape[-1] ** -0.5 + bias).softmax(-1) @ value


@quick
@given(
    st.integers(1, 70),
    st.integers(1, 50),
    st.sampled_from([1, 4, 7, 12, 20, 32, 33, 80]),
    st.sampled_from([(2, 3, 2), (2,), (1, 3, 1)]),
    st.sampled_from([(2, 3, 2), (2, 3, 1)]),
    st.sampled_from([None, (), (2, 1, 1), (2, 3, 2)]),
    dtypes,
    threads,
)
def test_attention(queries, keys, depth, query_axes, key_axes, bias_axes, dtype, workers):
    torch.manual_seed(0)
    heads = 2 if 2 in (query_axes[-1], key_axes[-1]) else 1
    inputs = [among_nans(*query_axes, queries, depth, dtype=dtype)]
    inputs += [among_nans(*key_axes, keys, depth, dtype=dtype) for _ in range(2)]
    inputs += (
        []
        if bias_axes is None
        else [among_nans(*(bias_axes and (*bias_axes[:2], min(bias_axes[2], heads))), queries, keys)]
    )
    check(attend, textbook_attention, inputs, workers, TOLERANCES[dtype])


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("closed", [-1e4, -torch.inf])
def test_closed_keys_change_nothing_however_sharp_the_attention(dtype, closed):
    torch.manual_seed(0)
    query, key, value = (torch.randn(2, tokens, 12).to(dtype) for tokens in (40, 9, 9))
    bias = torch.tensor([0.0] * 5 + [closed] * 4)[None]
    for sharpness in 1, 300:
        expected = textbook_attention(*(part.double() for part in (sharpness * query, key[:, :5], value[:, :5])))
        result = attend(sharpness * query, key, value, bias)
        assert_close(
            result.double(), expected, rtol=0, atol=10 * TOLERANCES[dtype] if sharpness > 1 else TOLERANCES[dtype]
        )


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_a_nan_reaches_the_rows_that_it_should_and_no_others(dtype):
    query, key, value = (torch.randn(3, 35, 12).to(dtype) for _ in range(3))
    query[0, 3, 0] = key[1, 34, 11] = torch.nan
    assert torch.equal(attend(query, key, value).isnan(), textbook_attention(query, key, value).isnan())
    assert torch.equal(Gelu.apply(query, torch.zeros(12)).isnan(), query.isnan())
    normed = Normalise.apply(query, None, torch.ones(12), torch.zeros(12), 1e-5)[1]
    assert torch.equal(normed.isnan(), F.layer_norm(query, (12,)).isnan())


@pytest.mark.parametrize(
    "shapes",
    [
        [(2, 5, 8), (2, 6, 4), (2, 6, 4)],
        [(2, 5, 8), (2, 6, 8), (2, 5, 8)],
        [(3, 5, 8), (2, 6, 8), (2, 6, 8)],
        [(2, 5, 8), (2, 6, 8), (2, 6, 8), (3, 5, 6)],
    ],
)
def test_shapes_that_do_not_fit_never_reach_the_kernel(shapes):
    with pytest.raises(ValueError, match="stands where"):
        attend(*map(torch.ones, shapes))


def test_no_rows_give_no_rows():
    assert attend(torch.ones(2, 0, 8), torch.ones(2, 3, 8), torch.ones(2, 3, 8)).shape == (2, 0, 8)
    assert Normalise.apply(torch.ones(2, 0, 8), None, torch.ones(8), torch.ones(8), 1e-5)[1].shape == (2, 0, 8)


@quick
@given(st.integers(1, 30), st.integers(8, 70), st.booleans(), st.booleans(), dtypes, threads)
def test_normalisation(rows, width, updated, sum_used, dtype, workers):
    def fast(weight, bias, tokens, update=None):
        summed, normed = Normalise.apply(tokens, update, weight, bias, 1e-5)
        return normed + summed if sum_used else normed

    def stock(weight, bias, tokens, update=0):
        return F.layer_norm(tokens + update, (width,), weight, bias) + (tokens + update) * sum_used

    torch.manual_seed(0)
    tokens = [among_nans(rows, width, dtype=dtype) for _ in range(1 + updated)]
    check(fast, stock, [among_nans(width), among_nans(width), *tokens], workers, TOLERANCES[dtype])


@quick
@given(st.integers(1, 30), st.integers(1, 70), threads)
def test_gelu(rows, width, workers):
    torch.manual_seed(0)
    inputs = [among_nans(rows, width, dtype=torch.bfloat16), among_nans(width)]
    check(Gelu.apply, lambda tokens, bias: F.gelu(tokens + bias), inputs, workers, 0.01)


def test_gelu_is_within_bfloat16s_rounding_everywhere():
    tokens = torch.linspace(-12, 12, 4001)[None].requires_grad_()
    result, expected = Gelu.apply(tokens, torch.zeros(4001)), F.gelu(tokens)
    assert_close(result, expected, rtol=0, atol=5e-4)
    assert_close(*(torch.autograd.grad(each.sum(), tokens) for each in (result, expected)), rtol=0, atol=1e-3)
    assert Gelu.apply(torch.tensor([[-100.0, 100]]), torch.zeros(2)).tolist() == [pytest.approx([0, 100], abs=2e-3)]


@quick
@given(st.integers(1, 40), st.sampled_from([2, 12, 20, 40]), dtypes, threads)
def test_rotation(tokens, depth, dtype, workers):
    torch.manual_seed(0)
    check(
        rotate, rotate, [among_nans(2, 3, tokens, depth, dtype=dtype)], workers, TOLERANCES[dtype]
    )  # float64 is stock


@pytest.mark.parametrize("biased", [True, False])
def test_linear(monkeypatch, biased):
    monkeypatch.setattr("knowstfm.kernels.functions.MANY_NUMBERS", 1)
    inputs = [among_nans(2, 9, 20), torch.randn(60, 20)[10:], *[torch.randn(50)] * biased]
    check(lambda tokens, weight, bias=None: linear.linear(tokens, weight, bias), F.linear, inputs, 2, 2e-5)
