import numpy as np
import pytest
import torch
from knowstfm.models import accelerate
from knowstfm.models.catalog import build_backbone
from knowstfm.models.kernels import build, ops
from knowstfm.models.layers import MLP, LayerNorm, attend
from knowstfm.models.slots import CLOSED


@pytest.fixture
def rebuilt(monkeypatch, tmp_path):
    """An empty cache, so that the next use compiles."""
    monkeypatch.setattr(build, "user_cache_path", lambda name: tmp_path)
    build.library.cache_clear()
    yield tmp_path
    build.library.cache_clear()


@pytest.fixture(params=["this CPU", "no vector extensions"])
def kernels(request, monkeypatch):
    if request.param != "this CPU":
        monkeypatch.setattr(build, "instruction_flags", lambda: "")
    build.library.cache_clear()
    if build.library() is None:
        pytest.skip("no C++ compiler with OpenMP")
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(threads)
    build.library.cache_clear()


def assert_same_results(fast, plain, inputs, dtype, parameters=()):
    """Outputs and all gradients: the kernels in `dtype` against PyTorch in float32."""
    results = []
    for function, on in (fast, True), (plain, False):
        leaves = [tensor.to(dtype).to(dtype if on else torch.float32).requires_grad_() for tensor in inputs]
        with ops.use_kernels(on):
            output = function(*leaves)
        weights = torch.randn(output.shape, generator=torch.Generator().manual_seed(0))
        results.append([output, *torch.autograd.grad((output * weights).sum(), [*leaves, *parameters])])
    for found, expected in zip(*results, strict=True):
        tolerance = 2e-2 if dtype == torch.bfloat16 else 2e-5
        assert (found - expected).norm() <= tolerance * (expected.norm() + 1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_attention_equals_a_written_out_softmax_at_any_shape(kernels, dtype):
    def written_out(query, key, value, bias):
        weights = torch.exp(query @ key.mT / query.shape[-1] ** 0.5 + bias)
        return weights / weights.sum(-1, keepdim=True) @ value

    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    for _ in range(12):
        queries, keys, depth = rng.choice([1, 7, 64, 131]), rng.choice([1, 5, 16, 37]), rng.choice([1, 3, 12, 32, 50])
        query = torch.randn(2, rng.choice([1, 3]), queries, 2, depth).transpose(-2, -3)
        key, value = torch.randn(2, 2, 3, rng.choice([1, 2]), keys, depth)
        bias = torch.randn(rng.choice([1, 2]), 1, rng.choice([1, 2]), rng.choice([1, queries]), keys)
        bias[..., 1::3] = CLOSED
        assert_same_results(attend, written_out, [query, key, value, bias], dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_gelu_and_layer_norm_equal_pytorch(kernels, dtype):
    torch.manual_seed(0)
    assert_same_results(ops.gelu, torch.nn.functional.gelu, [torch.linspace(-30, 30, 1001)], dtype)
    norm = LayerNorm(48)
    for parameter in norm.parameters():
        torch.nn.init.normal_(parameter)
    assert_same_results(norm, norm, [torch.randn(5, 7, 48).transpose(0, 1) + 3], dtype, list(norm.parameters()))


def test_nan_is_passed_on_so_that_divergence_shows(kernels):
    tokens = torch.full((1, 3, 16), torch.nan)
    with ops.use_kernels(True):
        assert all(out.isnan().all() for out in (attend(tokens, tokens, tokens), MLP(16, 8)(tokens), ops.gelu(tokens)))


def test_operators_describe_their_results_to_torch_compile(kernels):
    query, key = torch.randn(1, 2, 5, 2, 4).transpose(2, 3), torch.randn(1, 2, 2, 3, 4)
    tokens, weight = torch.randn(16, 3).T, torch.randn(16)
    for operator, arguments in [
        (ops.attention, (query, key, key, None, 0.5)),
        (ops.attention_backward, (query, query, key, key, torch.randn(1, 1, 2, 5, 3), 0.5, True)),
        (ops.gelu, (tokens,)),
        (ops.layer_norm_backward, (tokens, tokens, weight, weight, 1e-5)),
    ]:
        torch.library.opcheck(operator, arguments, test_utils=["test_schema", "test_faketensor"])


def test_one_build_serves_later_jobs(rebuilt, monkeypatch):
    if build.library() is None:
        pytest.skip("no C++ compiler with OpenMP")
    build.library.cache_clear()
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert build.library() is not None
    assert len(list(rebuilt.iterdir())) == 1


def test_training_works_without_a_compiler(rebuilt, monkeypatch, make_task):
    monkeypatch.setenv("CXX", "no-such-compiler")
    model, task = build_backbone("nanotabpfn-small", width=16, hidden=16, layers=2), make_task()
    with accelerate.accelerated(model, "float32", "auto") as forward:
        assert torch.equal(forward(task), model(task))
    with pytest.warns(UserWarning, match="compiler"), accelerate.accelerated(model, "float32", True) as forward:
        assert torch.equal(forward(task), model(task))
    assert not list(rebuilt.iterdir())
