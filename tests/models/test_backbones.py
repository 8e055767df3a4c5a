from dataclasses import replace
from functools import partial

import pytest
import torch
from knowstfm.models import backbone, softmax
from knowstfm.models.accelerate import accelerated
from knowstfm.models.catalog import build_backbone
from knowstfm.models.nano.plain import plain_twin
from torch.testing import assert_close


@pytest.mark.parametrize(
    ("name", "parameters", "slots"),
    [
        ("nanotabicl-small", 848_770, 1),
        ("nanotabicl-base", 3_302_742, 2),
        ("nanotabpfn-small", 1_129_994, 3),
        ("nanotabpfn-base", 3_717_514, 5),
    ],
)
def test_sizes_are_those_of_table_7(name, parameters, slots):
    model = build_backbone(name)
    assert sum(parameter.numel() for parameter in model.parameters()) == parameters
    assert len(model.graph_slots()) == slots


def test_unknown_names_and_settings_are_named():
    with pytest.raises(ValueError, match=r"'nanotabpfn-huge'.*nanotabpfn-base"):
        build_backbone("nanotabpfn-huge")
    with pytest.raises(ValueError, match=r"no setting depth.*layers"):
        build_backbone("nanotabpfn-small", depth=2)
    with pytest.raises(ValueError, match=r"width \(20\).*twice the 4 heads"):
        build_backbone("nanotabicl-small", width=20)


def logits_and_gradients(model, task, precision):
    strength = model.graph_slots()[1].strength.requires_grad_()
    with accelerated(model, precision) as forward:
        logits = forward(task)
    gradients = torch.autograd.grad(logits.logsumexp(-1).sum() - logits[..., 0].sum(), [strength, *model.parameters()])
    return logits, gradients[0], torch.cat([gradient.flatten() for gradient in gradients[1:]])


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-3), ("bfloat16", 0.15)])
@pytest.mark.parametrize("shape", [{"tables": 2}, {"columns": 2, "support": 70, "queries": 1}])
def test_fast_paths_agree_with_the_plain_twin(model, make_task, shape, precision, tolerance):
    task = make_task(**shape)
    task = replace(task, graph=task.graph + (task.graph.sum() == 0) * (1 - torch.eye(task.graph.shape[-1])))
    logits, slot, weights = logits_and_gradients(model, task, precision)
    plain_logits, plain_slot, plain_weights = logits_and_gradients(plain_twin(model), task, "float32")
    assert (logits - plain_logits).norm() < tolerance / 4 * plain_logits.norm()
    assert (weights - plain_weights).norm() < tolerance * plain_weights.norm()
    assert_close(slot, plain_slot, rtol=tolerance, atol=tolerance / 10)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")
@pytest.mark.parametrize("keys", [5, 40])
@pytest.mark.parametrize("wrap", [lambda f: f, torch.vmap, partial(torch.compile, backend="aot_eager", fullgraph=True)])
def test_onednns_softmax_and_its_gradient_are_pytorchs(monkeypatch, wrap, keys):
    monkeypatch.setattr(softmax, "ONEDNN_DTYPES", (torch.float32,))  # which any CPU can run
    logits, grad = torch.randn(2, 3, 4, keys, generator=torch.Generator().manual_seed(0))
    ours, stock = wrap(softmax.softmax)(logits.requires_grad_()), logits.softmax(-1)
    assert_close(ours, stock)
    assert_close(*(torch.autograd.grad(weights, logits, grad) for weights in (ours, stock)))


def test_prediction_over_many_rows_and_columns_agrees_with_the_plain_twin(model, make_task):
    for task in make_task(support=200, columns=3, tables=2), make_task(support=4, queries=2, columns=200):
        assert_close(model.predict(task), plain_twin(model).predict(task), rtol=1e-4, atol=1e-4)


def test_a_row_is_predicted_alike_in_any_company(model, make_task, monkeypatch):
    task = make_task(queries=30)
    task.support[..., 2] = 1.0  # varies only in the queries
    together = model.predict(task)
    with torch.autocast("cpu", torch.bfloat16):
        singly = torch.cat([model.predict(replace(task, query=row)) for row in task.query.split(1, dim=1)], dim=1)
    extreme = torch.full((1, 1, 7), 3e38)
    beside = model.predict(replace(task, query=torch.cat([task.query, extreme], dim=1)))
    monkeypatch.setattr(backbone, "QUERY_CELLS", 1)
    for other in singly, beside[:, :-1], model.predict(task):
        assert_close(other, together, rtol=0, atol=1e-5)
    assert beside.isfinite().all()


def test_shifting_and_scaling_columns_changes_nothing(model, make_task):
    task = make_task()
    moved = replace(task, support=3 * task.support + 8, query=3 * task.query + 8)
    assert_close(model.predict(moved), model.predict(task), rtol=0, atol=1e-4)


def test_constant_and_empty_columns_have_no_influence(model, make_task):
    task = make_task()
    task.support[..., 0], task.support[0, 3, 0], task.support[..., 1] = 5.1, torch.nan, torch.nan
    task.query[0, 0, 4] = torch.nan
    changed = task.query.clone()
    changed[..., :2] = 5.2
    logits = model(task)
    logits.sum().backward()
    assert torch.equal(model(replace(task, query=changed)), logits)
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


@pytest.mark.parametrize("seed", range(3))
def test_hard_slot_closes_off_graph_attention_and_soft_slot_favours_links(model, make_task, seed):
    task = make_task(seed)
    linked, itself = task.graph[0].bool(), torch.eye(7, dtype=torch.bool)
    hard, soft = model.feature_attention(task)[0]
    assert (hard[:, ~(linked | itself)] == 0).all() and (hard[:, linked | itself] > 0).all()
    assert (hard.sum(-1) < 1).all()  # the label or CLS tokens stay open
    model.graph_slots()[1].strength = None
    assert (soft > 0).all() and (soft[:, linked] > model.feature_attention(task)[0, 1][:, linked]).all()


def test_an_unlinked_column_still_reaches_the_prediction(model, make_task):
    task = replace(make_task(), graph=torch.zeros(1, 7, 7))
    for slot in model.graph_slots():
        slot.hard = torch.ones(())
    query = task.query.clone().requires_grad_()
    model(replace(task, query=query))[..., 0].sum().backward()
    assert (query.grad != 0).all()


def test_tables_past_a_limit_are_refused_with_the_figures():
    model = build_backbone("nanotabpfn-small")
    with pytest.raises(ValueError, match=r"12 classes.*10 outputs"):
        model.check(60, 5, 12)
    with pytest.raises(ValueError, match=r"at most 2,000 columns, not 20,000.*selection=100"):
        model.check(100, 20_000, 2)
    with pytest.raises(ValueError, match="GB for 10,000,000 rows"):
        model.check(10_000_000, 100, 2, tuning=True)
