import math
from dataclasses import replace

import pandas as pd
import pytest
import torch
from knowstfm.models.catalog import build_backbone
from knowstfm.models.checkpoint import load_backbone, read_header
from knowstfm.pretrain.loop import pretrain, pretrain_backbone
from knowstfm.pretrain.optimisers import StackedMuon
from knowstfm.pretrain.recipes import build_recipe
from knowstfm.priors.catalog import build_prior, write_dump
from knowstfm.priors.draw import split_episode

TINY = {"width": 16, "heads": 2, "hidden": 32, "layers": 2}
ENTRY = {
    "generator": "graph",
    "weights": {"erdos_renyi": 1},
    "final_weights": {"feedback": 1},
    "shape": {"nodes": [4, 5], "support_rows": [16, 24], "query_rows": 8},
    "dump": {"tables": 8, "batch": 4, "seed": 0},
}
PRIOR = build_prior(ENTRY)
FAST = build_recipe("fast", steps=8, accumulate=2, averaged=0.75)


def tiny_model():
    torch.manual_seed(0)
    return build_backbone("nanotabpfn-small", **TINY)


def interrupt(checkpoint, recipe=FAST):
    def die(done):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pretrain(tiny_model(), PRIOR, recipe, checkpoint, save_seconds=0, after_step=die)
    (unfinished,) = checkpoint.parent.glob("*.resume")
    return unfinished


@pytest.mark.parametrize("recipe", [FAST, build_recipe("paper", steps=8)])
def test_a_killed_run_resumes_to_the_same_bytes(tmp_path, recipe):
    calm = pretrain(tiny_model(), PRIOR, recipe, tmp_path / "calm")
    unfinished, steps = interrupt(tmp_path / "killed", recipe), []
    assert pretrain(tiny_model(), PRIOR, recipe, tmp_path / "killed", after_step=steps.append) == calm
    assert steps == [6, 7, 8]
    assert (tmp_path / "killed").read_bytes() == (tmp_path / "calm").read_bytes()
    assert not unfinished.exists()


def test_another_recipe_does_not_resume_from_it(tmp_path):
    unfinished, steps = interrupt(tmp_path / "model"), []
    pretrain(tiny_model(), PRIOR, replace(FAST, seed=1), tmp_path / "model", after_step=steps.append)
    assert steps[0] == 1 and unfinished.exists()


@pytest.mark.parametrize("damage", [lambda data: data[:-100], lambda data: data[:-999] + b"\x7f" * 99 + data[-900:]])
def test_a_damaged_save_is_named(tmp_path, damage):
    unfinished = interrupt(tmp_path / "model")
    unfinished.write_bytes(damage(unfinished.read_bytes()))
    with pytest.raises(ValueError, match=f"{unfinished.name} is damaged. Delete"):
        pretrain(tiny_model(), PRIOR, FAST, tmp_path / "model")


def test_averaging_returns_the_mean_of_the_last_weights(tmp_path):
    model, seen = tiny_model(), []
    pretrain(model, PRIOR, FAST, tmp_path / "m", after_step=lambda _: seen.append(model.value.weight.detach().clone()))
    torch.testing.assert_close(load_backbone(tmp_path / "m").value.weight, torch.stack(seen[2:]).mean(0))


def test_a_non_finite_step_is_skipped_and_counted_and_a_run_of_them_stops(tmp_path):
    model = tiny_model()
    poison = iter([1, math.nan, 1] + [math.nan] * 3)
    model.register_forward_hook(lambda module, inputs, logits: logits * next(poison))
    losses = pretrain(model, PRIOR, build_recipe("fast", steps=3), tmp_path / "model")
    assert [math.isnan(loss) for loss in losses] == [False, True, False]
    assert all(parameter.isfinite().all() for parameter in model.parameters())
    assert read_header(tmp_path / "model")["metadata"]["skipped_steps"] == 1
    with pytest.raises(FloatingPointError, match="3 steps running"):
        pretrain(model, PRIOR, build_recipe("fast", steps=3), tmp_path / "model")


def test_the_fast_recipe_learns_a_threshold(tmp_path):
    def prior(draw):
        rows = torch.from_numpy(draw.generator().normal(size=(draw.tables, 32, 1)))
        return split_episode(rows, rows[..., 0] > 0, 24, classes=2)

    losses = pretrain(tiny_model(), prior, build_recipe("fast", steps=60), tmp_path / "model")
    assert sum(losses[-10:]) / 10 < 0.35


def test_stacked_muon_follows_torch():
    torch.manual_seed(0)
    ours = [torch.zeros(shape, requires_grad=True) for shape in [(48, 16), (48, 16), (16, 32)]]
    theirs = [matrix.detach().clone().requires_grad_() for matrix in ours]
    optimisers = StackedMuon(ours, lr=0.1, weight_decay=0.5), torch.optim.Muon(theirs, lr=0.1, weight_decay=0.5)
    for _ in range(3):
        for mine, other in zip(ours, theirs, strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    for mine, other in zip(ours, theirs, strict=True):
        assert (mine - other).norm() < 0.03 * other.norm()  # torch iterates in bfloat16


def test_the_job_writes_a_checkpoint_losses_and_a_curve(tmp_path):
    write_dump(ENTRY, tmp_path / "prior.h5")
    outputs = [tmp_path / name for name in ("model.safetensors", "losses.csv", "curve.png")]
    pretrain_backbone("nanotabpfn-small", TINY, ENTRY, {"name": "paper", "steps": 3}, *outputs, tmp_path / "prior.h5")
    assert read_header(outputs[0])["metadata"]["prior"] == ENTRY
    assert pd.read_csv(outputs[1])["step"].tolist() == [1, 2, 3]
    assert outputs[2].read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("backbone", "settings", "entry"),
    [("kernelnet", {}, ENTRY), ("nanotabicl-small", {}, ENTRY), ("nanotabpfn-small", TINY, {"generator": "default"})],
)
def test_backbones_learn_from_each_others_priors(tmp_path, backbone, settings, entry):
    recipe = {"name": "fast", "steps": 4, "batch": 1}
    pretrain_backbone(backbone, settings, entry, recipe, tmp_path / "model", tmp_path / "losses.csv")
    assert pd.read_csv(tmp_path / "losses.csv")["loss"].between(0, 20).all()


def test_bad_settings_are_named(tmp_path):
    with pytest.raises(ValueError, match="no setting stepz"):
        build_recipe("fast", stepz=3)
    with pytest.raises(ValueError, match="shares of the steps"):
        build_recipe("fast", warmup=100)
    with pytest.raises(ValueError, match="classes, but the backbone takes 2"):
        pretrain(build_backbone("nanotabpfn-small", **TINY, outputs=2), PRIOR, FAST, tmp_path / "model")
