"""Writing an HDF5 file whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

import h5py

from knowstfm.files import atomic_path


@contextmanager
def new_hdf5(path: str | PathLike[str]) -> Iterator[h5py.File]:
    # With a chunk cache, HDF5 meets a full disk only while freeing an object, and then crashes the process.
    with atomic_path(path) as scratch, h5py.File(scratch, "w", rdcc_nbytes=0) as file:
        yield file
