"""Turning a frontier model's published weights into an ordinary checkpoint. Only this step uses the network."""

import os
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import torch

from knowstfm.data.retries import ServiceError
from knowstfm.models.catalog import build_backbone
from knowstfm.models.checkpoint import save_backbone
from knowstfm.models.frontier.base import require

# Backbone name -> its repository on Hugging Face, and the file there.
PUBLISHED = {
    "tabicl-v2": ("jingang/TabICL", "tabicl-classifier-v2-20260212.ckpt"),
    "tabpfn-v2.6": ("Prior-Labs/tabpfn_2_6", "tabpfn-v2.6-classifier-v2.6_default.ckpt"),
}
NO_LOGIN = "TABPFN_NO_BROWSER"  # or tabpfn would wait at a prompt in the job's log, where nobody sees it


def convert(name: str, path: str | PathLike[str], source: str | PathLike[str] | None = None) -> None:
    """Write the published weights of `name` to `path`. `source` is a local file, in place of the download.

    Examples
    --------
    >>> convert("tabicl-v2", "models/tabicl-v2.safetensors")  # doctest: +SKIP
    """
    if name not in PUBLISHED:
        raise ValueError(f"There is no frontier model {name!r}. Choose from {', '.join(PUBLISHED)}.")
    with TemporaryDirectory() as folder:
        published = torch.load(source or download_weights(name, Path(folder)), map_location="cpu", weights_only=True)
    try:
        model = build_backbone(name, config=published["config"])
        weights = {key: value for key, value in published["state_dict"].items() if not key.startswith("criterion.")}
        model.get_submodule("network").load_state_dict(weights)
    except (KeyError, TypeError, RuntimeError) as error:
        raise ValueError(
            f"{source or 'The download'} does not hold {name}'s weights ({PUBLISHED[name][1]})."
        ) from error
    save_backbone(model, path, {"source": Path(source).name if source else "/".join(PUBLISHED[name])})


def download_weights(name: str, folder: Path) -> Path:
    repository, file = PUBLISHED[name]
    if name == "tabpfn-v2.6":  # the package's downloader, because it asks for the licence to be accepted
        loading = require("tabpfn.model_loading")
        with patch.dict(os.environ, {NO_LOGIN: "1"}):
            result = loading.download_model(folder / file, version=loading.ModelVersion.V2_6, which="classifier")
        if result == "ok":
            return folder / file
        cause, advice = result[0], "Its weights are for non-commercial use: accept the licence and set TABPFN_TOKEN."
    else:
        require("tabicl")
        try:
            return Path(require("huggingface_hub").hf_hub_download(repository, file))
        except OSError as error:
            cause, advice = error, "Check that this machine reaches huggingface.co."
    raise ServiceError(
        f"Could not download {name}. {advice} Or fetch {file} from https://huggingface.co/{repository} "
        f"yourself and give its path. The cause: {cause}"
    ) from cause
