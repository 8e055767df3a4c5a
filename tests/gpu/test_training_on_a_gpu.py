"""Stacked and halved tuning on a real GPU, against plain tuning on the CPU. All data are simulated."""

import gc
from copy import deepcopy

import pytest
import torch
from knowstfm.adapt import lockstep
from knowstfm.adapt.finetune import TuningJob, TuningSettings, finetune_many
from knowstfm.models.catalog import build_backbone
from knowstfm.papers.planning.rehearsal import TOLERANCE, rehearse

BACKBONES = ["nanotabpfn-small", "nanotabicl-small"]


def make_jobs(adaptation, steps, rows=30, columns=9, precision="float32"):
    generator, labels = torch.Generator().manual_seed(0), torch.arange(rows) % 2
    chain = torch.ones(columns - 1).diag(1) + torch.ones(columns - 1).diag(-1)
    return [
        TuningJob(
            torch.randn(rows, columns, generator=generator) + labels[:, None],
            labels,
            2,
            TuningSettings(adaptation, each, learning_rate=3e-5, schedule=("soft",), precision=precision),
            seed,
            chain,
        )
        for seed, each in enumerate(steps)
    ]


def losses(results):
    return [loss for _, report in results for loss in (report.loss_before, report.loss_after)]


@pytest.fixture(params=BACKBONES)
def model(request):
    torch.manual_seed(0)
    return build_backbone(request.param)


@pytest.mark.parametrize("steps", [[35], [12, 24, 35]])
@pytest.mark.parametrize("adaptation", ["full", "knowstfm"])
def test_runs_end_as_on_the_cpu(model, adaptation, steps, gpu):
    jobs = make_jobs(adaptation, steps)
    expected, results = finetune_many(model, jobs), finetune_many(deepcopy(model).to(gpu), jobs)
    assert [report.steps for _, report in results] == steps
    assert all(report.loss_after < report.loss_before for _, report in results)
    assert losses(results) == pytest.approx(losses(expected), abs=1e-3)


def test_bfloat16_learns_what_float32_does(model, gpu):
    exact, rounded = (
        finetune_many(model.to(gpu), make_jobs("knowstfm", [40] * 2, precision=each)) for each in ("float32", "auto")
    )
    assert losses(rounded) == pytest.approx(losses(exact), abs=0.03)


def test_tuning_gives_its_memory_back(model, gpu):
    def held_after_tuning():
        finetune_many(model.to(gpu), make_jobs("knowstfm", [100] * 2))
        torch.cuda.empty_cache()
        return torch.cuda.memory_allocated()

    gc.collect()
    assert held_after_tuning() >= held_after_tuning() - 2**20


def test_a_stack_too_large_for_the_card_is_halved_to_the_same_results(gpu, monkeypatch, caplog):
    torch.manual_seed(0)
    model, jobs = build_backbone("nanotabpfn-small").to(gpu), make_jobs("knowstfm", [12] * 8, rows=60, columns=100)
    expected = finetune_many(model, jobs)
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + lockstep.kept_bytes(model.requires_grad_(False), jobs[0], runs=5)
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        with caplog.at_level("INFO"):
            halved = finetune_many(model, jobs, together=8)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "two halves" in caplog.text and losses(halved) == pytest.approx(losses(expected), abs=1e-3)


@pytest.mark.parametrize("rule", ["pretrain", "run_arm", "attention_maps"])
@pytest.mark.parametrize("backbone", [*BACKBONES, "nanotabpfn-base", "nanotabicl-base"])
def test_the_short_jobs_of_the_check_agree_with_the_cpu(rule, backbone, gpu):
    models = {backbone: {"backbone": backbone, "recipe": {"name": "fast" if "small" in backbone else "paper"}}}
    record = rehearse(rule, models, lambda: {"device": str(gpu), "precision": "auto", "compile": "auto"})
    assert "error" not in record and max(record["differences"].values()) <= TOLERANCE, record
