"""The one place where a user's file is opened. Its content says what it is, whatever its name says."""

import io
import os
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import IO

from bs4.dammit import UnicodeDammit
from xopen import xopen

from knowstfm.io.messages import listed

MAX_LINE = 10_000_000  # characters: 40 for each of the most cells that a row may have
_ENCODING_SAMPLE = 1 << 25  # bytes
_LARGEST_ARCHIVE_IN_MEMORY = 1 << 26
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip")
_NOT_DATA = re.compile(r"(?i)(.*/)?(\.[^/]+|__MACOSX|thumbs\.db|desktop\.ini|readme[^/]*|md5[^/]*|~\$[^/]*)(/.*)?")

# How each binary format that we read begins.
_SIGNATURES = {"parquet": b"PAR1", "hdf5": b"\x89HDF", "workbook": b"\xd0\xcf\x11\xe0", "zip": b"PK\x03\x04"}
_TAR_SIGNATURE = slice(257, 262)
# And those that are given by mistake, each with the way out.
_REFUSED = {
    rb"RD[XAB]\d\n|[XAB]\n\0\0\0[\x02\x03]": "an R data file. In R, load() or readRDS() it, and export the matrix with "
    "write.csv(); for an ExpressionSet, export exprs() and pData()",
    rb"\^(DATABASE|SERIES|DATASET|SAMPLE) = ": "a GEO SOFT file. Download the series matrix "
    "(GSE…_series_matrix.txt.gz) from the same GEO page",
    rb"%%MatrixMarket": "a Matrix Market file, which has no names. Save it with its names as AnnData (.h5ad)",
    rb"\[CEL\]|@\0\0\0\x04\0\0\0|;\x01\0\0": "a raw Affymetrix CEL file. Normalise the arrays first, as with RMA",
    rb"BAM\x01|@HD\tVN": "aligned reads. Count them per gene first, as with featureCounts",
    rb"\$FL[23]|<stata_dta>": "an SPSS or Stata file. Export it as CSV",
    rb"%PDF": "a PDF. Give the table as CSV or Excel",
    rb"(?i)\s*<(!doctype html|html|table)": "a web page, as a failed download or a web export leaves behind. Download "
    "it again, or open it in a spreadsheet and save it as CSV",
}


@dataclass(frozen=True)
class InputFile:
    """A file on disk or in an archive."""

    name: str
    open_raw: Callable[[], IO[bytes]]
    chosen_encoding: str | None = None

    @property
    def suffix(self) -> str:
        return format_suffix(self.name)

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        """Decompressed, if it is gzip, bzip2, xz or Zstandard."""
        with self.open_raw() as raw, xopen(raw, "rb", threads=0) as stream:
            yield stream

    def start(self, size: int) -> bytes:
        with self.open_bytes() as stream:
            return stream.read(size)

    @cached_property
    def kind(self) -> str:
        """One of "text", "workbook", "parquet", "hdf5", "zip" and "tar"."""
        start = self.start(512)
        for signature, advice in _REFUSED.items():
            if re.match(signature, start):
                raise ValueError(f"It is {advice}.")
        kind = next((kind for kind, signature in _SIGNATURES.items() if start.startswith(signature)), "text")
        if kind == "zip":  # as Excel's and LibreOffice's files are too
            with self.open_bytes() as stream, zipfile.ZipFile(stream) as archive:
                return "workbook" if {"[Content_Types].xml", "content.xml"} & set(archive.namelist()) else kind
        return "tar" if start[_TAR_SIGNATURE] == b"ustar" else kind

    @cached_property
    def encoding(self) -> str:
        """The one chosen; or else that of a byte-order mark, UTF-8, or what Excel writes on Windows."""
        sample = self.start(_ENCODING_SAMPLE)
        if len(sample) == _ENCODING_SAMPLE:  # it must not end in half a character
            sample = sample.rstrip(bytes(range(128, 256)))
        found = (
            self.chosen_encoding or UnicodeDammit(sample or b" ", user_encodings=["utf-8", "cp1252"]).original_encoding
        )
        return found or "utf-8"

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """With its line ends as they are."""
        with self.open_bytes() as stream, io.TextIOWrapper(stream, self.encoding, newline="") as text:
            yield text

    def lines(self) -> Iterator[str]:
        with self.open_text() as text:
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    raise ValueError(f"Line {number:,} is longer than the limit of {MAX_LINE:,} characters.")
                yield line if number > 1 else line.removeprefix("\ufeff")

    def members(self) -> list[InputFile]:
        """The data files inside an archive, or else this file alone."""
        if self.kind not in ("zip", "tar"):
            return [self]
        content = tempfile.SpooledTemporaryFile(_LARGEST_ARCHIVE_IN_MEMORY)  # noqa: SIM115 (its members keep it open)
        with self.open_bytes() as stream:
            shutil.copyfileobj(stream, content)
        content.seek(0)
        if self.kind == "zip":
            archive = zipfile.ZipFile(content)
            openers = {each.filename: partial(archive.open, each) for each in archive.infolist() if not each.is_dir()}
        else:
            bundle = tarfile.TarFile(fileobj=content)
            openers = {each.name: partial(bundle.extractfile, each) for each in bundle if each.isfile()}  # type: ignore
        return _data_files(openers, self.chosen_encoding)


def format_suffix(path: str | PathLike[str]) -> str:
    """The extension that names the format, under any compression."""
    name = Path(os.fspath(path).lower())
    return Path(name.stem).suffix if name.suffix in _COMPRESSIONS else name.suffix


def input_files(path: str | PathLike[str], encoding: str | None = None) -> list[InputFile]:
    """The file at `path`, or the data files in that folder or archive."""
    path = Path(path)
    if not path.is_dir():
        return InputFile(path.name, partial(_open_unnamed, path), encoding).members()
    inside = filter(Path.is_file, path.rglob("*"))
    return _data_files({each.relative_to(path).as_posix(): partial(_open_unnamed, each) for each in inside}, encoding)


def input_file(path: str | PathLike[str], encoding: str | None = None) -> InputFile:
    """The file at `path`, or the only one in that folder or archive."""
    return only_file(input_files(path, encoding))


def only_file(files: list[InputFile]) -> InputFile:
    if len(files) > 1:
        raise ValueError(f"It holds {len(files)} files: {listed(file.name for file in files)}. Extract the one to use.")
    return files[0]


@contextmanager
def reading(path: str | PathLike[str], encoding_option: str | None = None) -> Iterator[None]:
    """Whatever goes wrong while a file is read is reported under its name."""
    try:
        yield
    except UnicodeError as error:
        other_way = f", or name its encoding with {encoding_option}" if encoding_option else ""
        raise ValueError(f"{path}: It is not text in one encoding ({error}). Save it as UTF-8{other_way}.") from error
    except FileNotFoundError:
        raise FileNotFoundError(f"There is no file at {path}.") from None
    except Exception as error:  # each format's library has exceptions of its own for a damaged file
        raise ValueError(f"{path}: {str(error).rstrip('.')}.") from error


def _open_unnamed(path: Path) -> IO[bytes]:
    """By its descriptor, because xopen would believe a name's suffix over the content."""
    return os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb")


def _data_files(openers: Mapping[str, Callable[[], IO[bytes]]], encoding: str | None) -> list[InputFile]:
    names = sorted(name for name in openers if not _NOT_DATA.fullmatch(name.removeprefix("./")))
    if not names:
        raise ValueError("It holds no data file.")
    return [InputFile(name, openers[name], encoding) for name in names]
