"""Stacked tuning, forced on the CPU. The card's free memory and its running out are mocked."""

import weakref

import pytest
import torch
from knowstfm.adapt import finetune, lockstep, passes
from knowstfm.adapt.finetune import TuningJob, TuningSettings, finetune_many
from knowstfm.adapt.lockstep import batches, kept_bytes
from knowstfm.models import layers
from knowstfm.models.catalog import build_backbone
from torch.testing import assert_close


def job(table, graph, seed=0, adaptation="knowstfm"):
    return TuningJob(*table, TuningSettings(adaptation, max_steps=4, rank=2, precision="float32"), seed, graph)


@pytest.mark.parametrize("adaptation", ["full", "knowstfm"])
@pytest.mark.parametrize("name", ["nanotabpfn-small", "nanotabicl-small"])
def test_a_stack_keeps_no_copy_of_a_weight_for_each_row(name, adaptation, table, chain, monkeypatch):
    monkeypatch.setattr(layers, "is_fused", lambda key: True)
    model, tuning, shapes = build_backbone(name).requires_grad_(False), job(table, chain, 0, adaptation), set()
    hooks = torch.autograd.graph.saved_tensors_hooks

    def watching(pack, unpack):
        return hooks(lambda tensor: shapes.add(tensor.shape) or pack(tensor), unpack)

    monkeypatch.setattr(torch.autograd.graph, "saved_tensors_hooks", watching)
    one, two = (kept_bytes(model, tuning, runs) for runs in (1, 2))
    matrices = {tuple(sorted(weight.shape)) for weight in model.parameters() if weight.ndim == 2}
    matrices -= {(48, 128), (4, 48)}  # the shapes of the inducing points and the CLS tokens, which every row has
    stacked = {shape[0] for shape in shapes if len(shape) == 3 and tuple(sorted(shape[1:])) in matrices}
    assert stacked == {1, 2} and one < two <= 2.1 * one


@pytest.mark.parametrize(("room", "sizes"), [(0.5, [1] * 6), (2.5, [2, 2, 2]), (5, [4, 2]), (100, [6])])
def test_a_stack_fits_the_free_memory(model, table, chain, monkeypatch, room, sizes):
    jobs = [job(table, chain, seed) for seed in range(6)]
    weights = sum(weight.nbytes for weight in model.requires_grad_(False).parameters())
    one_run = lockstep.HEADROOM * kept_bytes(model, jobs[0]) + lockstep.WEIGHT_COPIES * weights
    monkeypatch.setattr(lockstep, "is_stacked", lambda model, together: True)
    monkeypatch.setattr(lockstep, "free_bytes", lambda device: int(room * one_run))
    assert [len(batch) for batch in batches(model, jobs, None)] == sizes


def test_a_stack_that_runs_out_of_memory_frees_it_and_halves_to_the_same_results(model, table, chain, monkeypatch):
    jobs, stack, sizes, failed = [job(table, chain, seed) for seed in range(5)], passes.stack, [], []
    expected = finetune_many(model, jobs, together=5)

    def small_card(weights):
        assert all(tensor() is None for tensor in failed)
        sizes.append(len(weights))
        if len(weights) > 2 and sizes.count(len(weights)) > 2:  # after validation and a first step
            failed.append(weakref.ref(next(iter(weights[0].values()))))
            raise torch.OutOfMemoryError("CUDA out of memory")
        return stack(weights)

    monkeypatch.setattr(passes, "stack", small_card)
    for (halved, report), (whole, same) in zip(finetune_many(model, jobs, together=5), expected, strict=True):
        assert (report.steps, report.best_step) == (same.steps, same.best_step)
        assert report.loss_after == pytest.approx(same.loss_after, abs=1e-5)
        assert_close(halved.state_dict(), whole.state_dict(), rtol=0, atol=1e-4)
    assert list(dict.fromkeys(sizes)) == [5, 2, 3]


def test_one_run_that_does_not_fit_is_an_error(model, table, chain, monkeypatch):
    def full_card(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(finetune, "tune", full_card)
    with pytest.raises(torch.OutOfMemoryError):
        finetune_many(model, [job(table, chain)] * 3, together=3)
