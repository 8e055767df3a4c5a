"""The real packages, with random weights."""

import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from knowstfm.adapt.finetune import TuningSettings, finetune
from knowstfm.data.retries import ServiceError
from knowstfm.models.catalog import build_backbone
from knowstfm.models.checkpoint import load_backbone, pack_backbone, unpack_backbone
from knowstfm.models.frontier import weights
from torch.testing import assert_close

CONFIGS = {
    "tabicl-v2": {"embed_dim": 16, "col_num_blocks": 1, "col_nhead": 2, "col_num_inds": 4, "row_nhead": 2}
    | {"icl_num_blocks": 1, "icl_nhead": 2},
    "tabpfn-v2.6": {"emsize": 16, "nlayers": 3, "nhead": 2, "num_thinking_rows": 2}
    | {"max_num_classes": 10, "num_buckets": 0},
}


def publish(name, folder):
    """The package's own network and a file like the one it publishes. Zero-initialised layers would hide the input."""
    torch.manual_seed(0)
    if name == "tabicl-v2":
        network = pytest.importorskip("tabicl._model.tabicl").TabICL(**CONFIGS[name])
    else:
        package = pytest.importorskip("tabpfn.architectures.tabpfn_v2_6")
        network = package.get_architecture(package.TabPFNV2p6Config(**CONFIGS[name]))
    for parameter in network.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    torch.save({"config": CONFIGS[name], "state_dict": network.state_dict()}, folder / "published.ckpt")
    weights.convert(name, folder / "model.safetensors", folder / "published.ckpt")
    return network, load_backbone(folder / "model.safetensors")


@pytest.fixture(params=CONFIGS)
def frontier(request, tmp_path):
    return publish(request.param, tmp_path)[1]


def test_tabicl_agrees_with_its_package_classifier(tmp_path, make_task):
    _, model = publish("tabicl-v2", tmp_path)
    task = make_task(support=40)
    task.support[0, :, 1], task.support[0, 0, 2], task.query[0, 0, 3] = 2.0, 50.0, -30.0
    theirs = pytest.importorskip("tabicl").TabICLClassifier(
        n_estimators=1, norm_methods="none", model_path=tmp_path / "published.ckpt", allow_auto_download=False
    )
    expected = theirs.fit(task.support[0].numpy(), task.labels[0].numpy()).predict_proba(task.query[0].numpy())
    np.testing.assert_allclose(model.predict(task)[0].softmax(-1), expected, atol=1e-4)


def test_tabpfn_agrees_with_its_package_network(tmp_path, make_task):
    network, model = publish("tabpfn-v2.6", tmp_path)
    task = make_task()
    task.support[0, 2, 4] = task.query[0, 1, 0] = torch.nan
    expected = network(torch.cat([task.support, task.query], 1).transpose(0, 1), task.labels.T.float())
    assert_close(model.predict(task)[0], expected[:, 0, :3] / 0.9, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "block", "expected"),
    [
        # Column 1 is dropped, so columns 2 and 8 are the network's 1 and 7: the anchors of tokens 0 and 6, after 4 CLS.
        ("tabicl-v2", "network.row_interactor.tf_row.blocks.0", [4, 10]),
        ("tabpfn-v2.6", "network.blocks.0.per_sample_attention_between_features", [0, 2]),
    ],
)
def test_a_link_opens_attention_between_the_tokens_that_hold_its_columns(tmp_path, make_task, name, block, expected):
    _, model = publish(name, tmp_path)
    task, outputs = make_task(columns=10), []
    task.support[..., 1] = 3.0
    model.graph_slots()[0].hard = torch.ones(())
    model.get_submodule(block).register_forward_hook(lambda module, inputs, output: outputs.append(output))
    linked = torch.zeros(1, 10, 10)
    linked[0, 2, 8] = linked[0, 8, 2] = 1
    for graph in torch.zeros(1, 10, 10), linked:
        model.predict(replace(task, graph=graph))
    changed = (outputs[0] != outputs[1]).movedim(-2, 0).flatten(1).any(1)
    assert changed.nonzero().flatten().tolist() == expected


def test_a_row_is_predicted_alike_in_any_company(frontier, make_task):
    task = make_task()
    task.support[..., 2] = task.query[:, 0, 2] = 1.0  # varies only in the other queries
    alone = frontier.predict(replace(task, query=task.query[:, :1]))
    assert_close(frontier.predict(task)[:, :1], alone, rtol=0, atol=1e-5)
    frontier.graph_slots()[0].hard = torch.ones(())
    assert frontier.predict(replace(task, support=torch.zeros_like(task.support))).isfinite().all()


@pytest.mark.parametrize("adaptation", ["full", "lora", "knowstfm"])
def test_every_arm_tunes_and_reloads(frontier, make_task, adaptation):
    task, settings = make_task(support=30), TuningSettings(adaptation, max_steps=10, rank=2, alpha=4)
    rows = task.support[0] + 2 * task.labels[0, :, None]
    tuned, report = finetune(frontier, rows, task.labels[0], 3, settings, 0, task.graph[0])
    assert report.loss_after < report.loss_before
    moved = {name for name, value in tuned.named_parameters() if not torch.equal(value, frontier.get_parameter(name))}
    adapted = {value for block in frontier.adapted_blocks() for value in block.parameters() if value.ndim == 2}
    matrices = {name for name, value in frontier.named_parameters() if value in adapted}
    assert moved > matrices if adaptation == "full" else moved == matrices
    if adaptation == "knowstfm":
        assert (tuned.graph_slots()[1].strength != 0.5).all()
    assert torch.equal(unpack_backbone(*pack_backbone(tuned)).predict(task), tuned.predict(task))


def test_a_missing_package_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tabpfn.architectures.tabpfn_v2_6", None)
    with pytest.raises(ImportError, match=r"pip install '\.\[tabpfn\]'"):
        build_backbone("tabpfn-v2.6")


def test_a_refused_download_says_what_to_do(monkeypatch, tmp_path):
    loading = pytest.importorskip("tabpfn.model_loading")
    monkeypatch.setattr(loading, "download_model", lambda *args, **kwargs: [RuntimeError("gated")])
    with pytest.raises(ServiceError, match=r"TABPFN_TOKEN.*gated"):
        weights.convert("tabpfn-v2.6", tmp_path / "model.safetensors")
    assert not list(tmp_path.iterdir())


def test_another_models_file_is_refused(tmp_path):
    pytest.importorskip("tabicl")
    torch.save({"config": CONFIGS["tabpfn-v2.6"], "state_dict": {}}, tmp_path / "other.ckpt")
    with pytest.raises(ValueError, match="does not hold tabicl-v2"):
        weights.convert("tabicl-v2", tmp_path / "model.safetensors", tmp_path / "other.ckpt")
