import pytest
import torch
from knowstfm.models.checkpoint import load_backbone, pack_backbone, read_header, save_backbone, unpack_backbone
from knowstfm.models.device import choose_device
from knowstfm.models.nano.plain import plain_twin


def test_weights_settings_and_slots_survive_a_round_trip(model, make_task, tmp_path):
    save_backbone(model, tmp_path / "model.safetensors", {"prior": "small"})
    random_state = torch.get_rng_state()
    loaded = load_backbone(tmp_path / "model.safetensors")
    assert torch.equal(torch.get_rng_state(), random_state)
    assert loaded.settings == model.settings
    assert torch.equal(loaded.predict(make_task()), model.predict(make_task()))
    assert read_header(tmp_path / "model.safetensors")["metadata"] == {"prior": "small"}


def test_a_plain_twin_stays_plain_in_a_checkpoint(model):
    save_backbone(twin := plain_twin(model), "twin.safetensors")
    assert type(load_backbone("twin.safetensors")) is type(twin) is not type(model)


def test_newer_and_damaged_files_are_refused(model, tmp_path):
    tensors, header = pack_backbone(model)
    with pytest.raises(ValueError, match="format version 99"):
        unpack_backbone(tensors, header | {"format_version": 99})
    path = tmp_path / "model.safetensors"
    save_backbone(model, path)
    path.write_bytes(path.read_bytes()[:-4] + b"flip")
    with pytest.raises(ValueError, match=r"model\.safetensors is damaged"):
        load_backbone(path)
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(ValueError, match="cut short"):
        load_backbone(path)


@pytest.mark.parametrize("setting", ["gpu", "cuda:99"])
def test_an_absent_device_is_named(setting):
    with pytest.raises(ValueError, match=setting):
        choose_device(setting)
