import math
from copy import deepcopy
from functools import partial

import numpy as np
import pytest
import torch
from knowstfm.adapt.adapters import Adapter
from knowstfm.adapt.episodes import Episodes
from knowstfm.adapt.finetune import Run, TuningJob, TuningSettings, finetune, finetune_many, tune
from knowstfm.adapt.lockstep import batches
from knowstfm.adapt.settings import SLOTS
from knowstfm.models import accelerate
from knowstfm.models.catalog import build_backbone
from knowstfm.models.nano.plain import plain_twin
from torch.func import functional_call
from torch.testing import assert_close


def quick(adaptation="knowstfm", **changes):
    return TuningSettings(adaptation, **{"max_steps": 10, "rank": 4, "alpha": 8, "precision": "float32"} | changes)


def same_weights(first, second):
    first, second = first.state_dict(), second.state_dict()
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def test_at_step_0_lora_equals_the_base_model_and_soft_slots_are_a_half(model, table, chain):
    task = Episodes(TuningJob(*table, quick(), 0, chain)).draw().task
    assert torch.equal(functional_call(model, Adapter(model, quick("lora"), 0)(), (task,)), model(task))
    weights = Adapter(model, quick(), 0)()
    assert weights["slots.0.hard"] == 1 and weights["slots.1.strength"].tolist() == [0.5, 0.5]


def test_lora_covers_four_projections_per_block_and_the_last_slot_repeats(model):
    names = Adapter(model, quick(schedule=["soft"]), 0).names
    assert [name for name in names if name.startswith("slots")] == ["slots.0.strength", "slots.1.strength"]
    layers = sorted(name.split(".")[-2] for name in names if not name.startswith("slots"))
    assert layers == sorted(["qkv", "output", "up", "down"] * 3)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("adaptation", ["full", "lora", "knowstfm"])
def test_every_trainable_tensor_gets_a_gradient(model, table, chain, adaptation, precision):
    run, reached = Run(model, TuningJob(*table, quick(adaptation, max_steps=2, precision=precision), 0, chain)), set()
    for name, parameter in run.adapter.named_parameters():
        parameter.register_hook(lambda gradient, name=name: reached.add(name) if gradient.any() else None)
    tune(model.requires_grad_(False), [run], stacked=False)
    assert reached == dict(run.adapter.named_parameters()).keys()


def test_only_adapted_weights_move_and_the_given_model_is_untouched(model, table, chain):
    before = deepcopy(model)
    tuned, report = finetune(model, *table, quick(), 0, chain)
    assert report.loss_after < report.loss_before and (report.steps, report.validation_rows) == (10, 6)
    assert same_weights(model, before) and all(parameter.requires_grad for parameter in model.parameters())
    moved = {name for name, weight in tuned.named_parameters() if not torch.equal(weight, model.get_parameter(name))}
    assert moved == set(Adapter(model, quick("lora"), 0).names)


def test_the_returned_model_has_the_reported_validation_loss(model, table, chain):
    job = TuningJob(*table, quick(max_steps=23), 3, chain)
    [(tuned, report)], validation = finetune_many(model, [job]), Episodes(job).validation()
    loss = torch.nn.functional.cross_entropy(tuned.predict(validation.task).mT, validation.answers)
    assert report.steps == 23 and loss.item() == pytest.approx(report.loss_after, abs=1e-4)


def test_an_all_off_schedule_equals_lora_alone(model, table, chain):
    off, _ = finetune(model, *table, quick(schedule=("off",)), 0, chain)
    assert same_weights(off, finetune(model, *table, quick("lora"), 0)[0]) and not same_weights(off, model)


def test_the_seed_alone_decides_the_result(model, table, chain):
    state = torch.get_rng_state()
    first, again, other = (finetune(model, *table, quick(precision="auto"), seed, chain)[0] for seed in (1, 1, 2))
    assert same_weights(first, again) and not same_weights(first, other)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("adaptation", ["full", "knowstfm"])
def test_tuning_that_never_helps_stops_early_and_returns_the_pretrained_model(model, table, chain, adaptation):
    good, _ = finetune(model, *table, quick("full", learning_rate=0.01, max_steps=20), 0)
    tuned, report = finetune(good, *table, quick(adaptation, learning_rate=1e3, max_steps=500, patience=2), 0, chain)
    assert (report.steps, report.best_step, report.loss_after) == (20, 0, report.loss_before)
    assert same_weights(tuned, good)


def test_fast_tuning_follows_plain_tuning(model, table, chain):
    _, plain = finetune(plain_twin(model), *table, quick(compile=False), 0, chain)
    _, fast = finetune(model, *table, quick(precision="bfloat16"), 0, chain)
    assert fast.loss_after == pytest.approx(plain.loss_after, abs=0.1 * (plain.loss_before - plain.loss_after))


@pytest.mark.parametrize("seed", range(20))
def test_episodes_are_stratified_and_never_see_validation_rows(seed):
    counts = np.random.default_rng(seed).choice([1, 2, 3, 4, 9, 30], size=3)
    labels = torch.arange(3).repeat_interleave(torch.tensor(counts))
    episodes = Episodes(TuningJob(torch.arange(len(labels))[:, None].float(), labels, 3, quick("lora"), seed))
    validation, draws = episodes.validation(), [episodes.draw() for _ in range(3)]
    for episode in draws:
        support, query = (part.flatten().long() for part in (episode.task.support, episode.task.query))
        held_out = validation.task.query.flatten().long()
        assert sorted([*support, *query, *held_out]) == list(range(len(labels)))
        assert torch.equal(labels[support], episode.task.labels[0]) and torch.equal(labels[query], episode.answers[0])
        assert set(labels[support].tolist()) == {0, 1, 2} and len(query) == draws[0].answers.numel()
    expected = [{1: 0, 2: 0, 3: 1, 4: 1, 9: 2, 30: 6}[count] for count in counts]
    assert validation.answers[0].bincount(minlength=3).tolist() == expected


@pytest.mark.parametrize("counts", [(10, 9, 1), (3, 3, 2)])
def test_singleton_classes_and_the_smallest_panels_can_be_tuned(model, counts):
    labels = torch.arange(3).repeat_interleave(torch.tensor(counts))
    _, report = finetune(model, torch.randn(len(labels), 4), labels, 3, quick("lora", max_steps=2), 0)
    assert report.steps == 2 and math.isfinite(report.loss_after)


def test_a_table_too_small_to_validate_is_left_untuned_with_a_warning(model):
    with pytest.warns(UserWarning, match="three rows"):
        tuned, report = finetune(model, torch.randn(4, 3), torch.arange(4) % 2, 2, quick("full"), 0)
    assert report.steps == 0 and same_weights(tuned, model)


def test_batched_runs_equal_single_ones(model, table, chain):
    rows, labels, _ = table
    jobs = [
        TuningJob(*table, quick(schedule=("hard", "soft")), 0, chain),
        TuningJob(*table, quick("full"), 1),
        TuningJob(-rows, labels, 2, quick(schedule=("soft", "off"), rank=2, max_steps=4), 2, 1 - torch.eye(5)),
        TuningJob(rows[:20], labels[:20], 2, quick(max_steps=2), 3, chain),
        TuningJob(*table, quick("lora", learning_rate=3e-3, max_steps=7), 4, chain),
        TuningJob(*table, quick("full", learning_rate=3e-4), 5),
    ]
    assert list(batches(model, jobs, together=4)) == [[0, 2, 4], [1, 5], [3]]
    task = Episodes(jobs[0]).draw().task
    for (one, alone), (many, batched) in zip(finetune_many(model, jobs), finetune_many(model, jobs, 4), strict=True):
        assert (batched.steps, batched.best_step) == (alone.steps, alone.best_step)
        assert_close(many.predict(task), one.predict(task), rtol=0, atol=1e-3)


def test_runs_on_one_table_and_seed_share_their_stems_and_end_as_they_would_alone(table, chain, monkeypatch):
    model, (rows, labels, _) = build_backbone("nanotabicl-small", width=16, heads=2, inducing_points=8), table
    jobs = [
        TuningJob(*table, quick(precision="bfloat16"), 0, chain),
        TuningJob(*table, quick(precision="bfloat16", rank=2, schedule=["soft"], max_steps=4), 0, 1 - torch.eye(5)),
        TuningJob(*table, quick("lora", precision="bfloat16", learning_rate=3e-3), 0),
        TuningJob(*table, quick("lora", precision="bfloat16"), 1),
        TuningJob(rows.flip(1), labels, 2, quick("lora", precision="bfloat16"), 0),
        TuningJob(rows, 1 - labels, 2, quick("lora", precision="bfloat16"), 0),
        TuningJob(*table, quick("full", precision="bfloat16"), 0),
    ]
    assert list(batches(model, jobs, together=None)) == [[0, 1, 2], [3], [4], [5], [6]]
    stem, passes = type(model).stem, []
    monkeypatch.setattr(type(model), "stem", lambda self, task: passes.append(len(task.support)) or stem(self, task))
    shared = finetune_many(model, jobs[:3])
    assert passes == [1] * 11  # the validation rows once, and ten steps
    monkeypatch.setattr(type(model), "has_stem", False)
    for job, (tuned, report) in zip(jobs, shared, strict=False):
        [(alone, expected)] = finetune_many(model, [job])
        assert report == expected and same_weights(tuned, alone)


@pytest.fixture
def backend(monkeypatch):
    """Sets what stands in for the code generator behind torch.compile."""
    compile = torch.compile
    yield lambda generate: monkeypatch.setattr(torch, "compile", partial(compile, backend=generate, fullgraph=True))
    accelerate.compiled_call.cache_clear()
    torch.compiler.reset()


@pytest.mark.parametrize("precision", ["bfloat16", "float32"])
def test_one_compiled_graph_serves_later_fits(model, table, chain, backend, precision):
    graphs, settings = [], partial(quick, max_steps=2, precision=precision)
    backend(lambda graph, inputs: graphs.append(graph) or graph)
    eager, _ = finetune(model, *table, settings(compile="auto"), 1, chain)
    assert not graphs
    for seed in 0, 1:
        traced, _ = finetune(deepcopy(model), *table, settings(compile=True), seed, chain)
    assert len(graphs) == 1 and same_weights(traced, eager)


def test_a_compiled_sweep_is_compiled_once_however_its_runs_stop(table, chain, backend):
    graphs, model = [], build_backbone("nanotabpfn-small", width=8, hidden=8, layers=2)
    backend(lambda graph, inputs: graphs.append(graph) or graph)

    def sweep(compile):
        points = [quick(max_steps=2 * i + 1, schedule=[slot], compile=compile) for i, slot in enumerate(SLOTS)]
        return finetune_many(model, [TuningJob(*table, point, 0, chain) for point in points], together=3)

    for (traced, report), (eager, expected) in zip(sweep(True), sweep(False), strict=True):
        assert (report.steps, report.best_step) == (expected.steps, expected.best_step)
        assert_close(traced.state_dict(), eager.state_dict(), rtol=0, atol=1e-4)
    assert len(graphs) == 1


def test_tuning_goes_on_without_a_compiler(table, backend):
    def no_compiler(graph, inputs):
        raise FileNotFoundError("g++")

    backend(no_compiler)
    model = build_backbone("nanotabpfn-small", width=8, hidden=8, layers=1)
    with pytest.warns(UserWarning, match="goes on without") as caught:
        tuned, report = finetune(model, *table, quick("full", compile=True), 0)
    assert report.steps == 10 and sum("goes on without" in str(warning.message) for warning in caught) == 1
    assert same_weights(tuned, finetune(model, *table, quick("full"), 0)[0])


@pytest.mark.parametrize(
    "setting",
    [
        {"adaptation": "LoRA"},
        {"schedule": "hard"},
        {"rank": 0},
        {"max_steps": 2.5},
        {"learning_rate": 0},
        {"compile": 2},
    ],
)
def test_a_bad_setting_is_named_with_its_value(setting):
    [(name, value)] = setting.items()
    with pytest.raises(ValueError, match=f"{name} must be .* not {value!r}"):
        TuningSettings(**setting)


def test_surplus_slots_are_reported_and_the_papers_schedule_suits_any_backbone(table, chain, caplog, recwarn):
    one_slot = build_backbone("nanotabicl-small", width=8, heads=2, inducing_points=2)
    with caplog.at_level("INFO"):
        _, report = finetune(one_slot, *table, quick(max_steps=1), 0, chain)
    assert report.slots == "hard" and "runs as ['hard']" in caplog.text and not recwarn
    with pytest.warns(UserWarning, match=r"1 graph slot,.*\['soft'\] is left out"):
        finetune(one_slot, *table, quick(max_steps=1, schedule=["off", "soft"]), 0, chain)


def test_knowstfm_needs_a_graph(model, table):
    with pytest.raises(ValueError, match="needs a graph"):
        finetune(model, *table, quick(), 0)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.03)])
def test_the_gpus_way_of_attending_and_batching_agrees_on_the_cpu(
    model, table, chain, monkeypatch, precision, tolerance
):
    jobs = [TuningJob(*table, quick(max_steps=3, precision=precision, schedule=[slot]), 0, chain) for slot in SLOTS]
    expected = [report.loss_after for _, report in finetune_many(model, jobs)]
    monkeypatch.setattr("knowstfm.models.layers.is_fused", lambda key: True)
    assert [report.loss_after for _, report in finetune_many(model, jobs, 3)] == pytest.approx(expected, abs=tolerance)
