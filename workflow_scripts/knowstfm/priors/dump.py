"""Priors stored as HDF5, in TFM-Playground's layout: zero-padded tables, with each one's true size beside it.

`num_classes`, `links` and `categorical` are our additions. A file without them, or without a version, still loads.
"""

from os import PathLike

import h5py
import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from tqdm import trange

from knowstfm.io.storage import checked, new_hdf5
from knowstfm.models.task import Episode
from knowstfm.priors.draw import Draw, Prior, split_episode

CHUNK = (1, 128, 32)  # small against a table, so that padding is neither stored nor read


def dump_prior(prior: Prior, path: str | PathLike[str], tables: int, batch: int, seed: int) -> None:
    """Store `tables` tables, drawn `batch` at a time. The same arguments give the same bytes."""
    batches = -(-tables // batch)
    with new_hdf5(path) as file:
        for index in trange(batches, desc="prior dump", unit="batch", mininterval=1):
            wanted = min(batch, tables - index * batch)
            episode = prior(Draw(seed, index, batches, wanted))
            task = episode.task
            if task.target.kind != "classes" or task.evidence is not None or task.other_platform:
                raise ValueError("A dump holds plain tables of classes alone. With `mixture: all`, leave `dump` out.")
            if len(episode.answers) != wanted:
                raise ValueError(
                    f"The prior drew {len(episode.answers)} tables when asked for {wanted}, and a dump needs full "
                    "batches. Dump and pretrain with `batch: 1`, or leave `dump` out to draw tables on the fly."
                )
            for name, values in _arrays(episode).items():
                _store(file, name, values, index * batch, tables)
        file["max_num_classes"] = [file["num_classes"][:].max()]
        file["original_batch_size"] = [batch]
        file["problem_type"] = "classification"


def _arrays(episode: Episode) -> dict[str, np.ndarray]:
    task = episode.task
    rows = torch.cat([task.support, task.query], dim=1).numpy()
    sizes = {
        "num_datapoints": rows.shape[1],
        "num_features": rows.shape[2],
        "train_test_split_index": task.support.shape[1],
        "num_classes": task.classes,
    }
    arrays = {
        "X": rows,
        "y": torch.cat([task.labels, episode.answers], dim=1).float().numpy(),
        **{name: np.full(len(rows), size, dtype=np.int32) for name, size in sizes.items()},
    }
    if task.categorical is not None:
        arrays["categorical"] = task.categorical.numpy()
    if task.graph is not None:
        # (B, links, 2) pairs of columns. No column links to itself, so padding reads as no link.
        pairs = [graph.to_sparse().coalesce().indices().T for graph in task.graph]
        arrays["links"] = pad_sequence(pairs, batch_first=True).int().numpy()
    return arrays


def _store(file: h5py.File, name: str, values: np.ndarray, start: int, tables: int) -> None:
    """Write a batch at table `start`, widening the array if this batch is the largest so far."""
    shape = (tables, *values.shape[1:])
    if name not in file:
        chunks = CHUNK[: values.ndim] if values.ndim > 1 else True
        file.create_dataset(name, shape, values.dtype, maxshape=(None,) * values.ndim, chunks=chunks, compression="lzf")
    array = file[name]
    array.resize(np.maximum(array.shape, shape))
    array[(slice(start, start + len(values)), *map(slice, values.shape[1:]))] = values


class DumpedPrior:
    """Reads a dump in order, whatever the seed, and starts again at its end (KnowsTFM, Table 6)."""

    def __init__(self, path: str | PathLike[str]) -> None:
        try:
            file = h5py.File(path, "r")
            checked(path, file.attrs)
            if (problem := file["problem_type"].asstr()[()]) != "classification":
                raise ValueError(f"{path} holds {problem} tables. Pretraining needs a classification dump.")
            self.rows, self.labels, self.widths = file["X"], file["y"], file["num_features"][:]
            # Older TFM-Playground dumps use another name for the split, and store no lengths.
            self.supports = file["single_eval_pos" if "single_eval_pos" in file else "train_test_split_index"][:]
        except (OSError, KeyError) as error:
            raise ValueError(f"{path} is not a readable prior dump ({error}). Delete it and dump it again.") from error
        self.lengths = np.asarray(file.get("num_datapoints", np.full(len(self.rows), self.rows.shape[1])))
        self.classes = np.asarray(file.get("num_classes", np.zeros(len(self.rows), dtype=int)))
        self.links, self.categorical = file.get("links"), file.get("categorical")

    def __call__(self, draw: Draw) -> Episode:
        tables = (draw.index * draw.tables + np.arange(draw.tables)) % len(self.rows)
        # Tables of different batches may meet here: padded columns are harmless constants, but padded rows are not.
        length, width = self.lengths[tables].min(), self.widths[tables].max()
        labels = _read(self.labels, tables, length)
        extras = {}
        if self.links is not None and (graph := _graph(self.links, tables, width)).values().numel():
            extras["graph"] = graph
        if self.categorical is not None:
            extras["categorical"] = _read(self.categorical, tables, width)
        classes = max(int(labels.max()) + 1, int(self.classes[tables].max()))
        rows = _read(self.rows, tables, length, width)
        return split_episode(rows, labels, int(self.supports[tables].min()), classes, **extras)


def _read(array: h5py.Dataset, tables: np.ndarray, *shape: int) -> torch.Tensor:
    """The leading corner of each table. An optional array is narrower than `X` if the widest batch had none."""
    corners = np.stack([array[(table, *map(slice, shape))] for table in tables])
    padding = [(0, wanted - stored) for wanted, stored in zip((len(tables), *shape), corners.shape, strict=True)]
    return torch.from_numpy(np.pad(corners, padding))


def _graph(array: h5py.Dataset, tables: np.ndarray, width: int) -> torch.Tensor:
    """A sparse (B, C, C) graph from padded pairs of columns."""
    links = _read(array, tables, *array.shape[1:])
    table, link = (links[..., 0] != links[..., 1]).nonzero(as_tuple=True)
    indices = torch.cat([table[None], links[table, link].T])
    shape = (len(links), width, width)
    return torch.sparse_coo_tensor(indices, torch.ones(len(table)), shape, check_invariants=True).coalesce()
