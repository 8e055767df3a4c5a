"""A validation's folder, in which only the unchanged files of an earlier validation are ever replaced."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from knowstfm.io.messages import listed
from knowstfm.io.storage import checksum, write_record

PRODUCTS = ("report.html", "verdict.txt", "predictions.tsv", "scores.tsv")
WRITTEN = "records/validation.json"  # for each file, the checksums that it may have


def require_free(folder: Path, names: Iterable[str] = PRODUCTS) -> None:
    if files := [path for path in (folder, folder / "figures", folder / "records") if path.is_file()]:
        raise ValueError(f"--out needs {files[0]} to be a folder, but it is a file. Choose another --out.")
    written = _written(folder)
    taken = [name for name in names if (folder / name).exists() and not _is_ours(folder, name, written)]
    if taken := taken + [WRITTEN] * (not written and (folder / WRITTEN).exists()):
        raise ValueError(
            f"In {folder}, {listed(taken)} would be overwritten, and {'is' if len(taken) == 1 else 'are'} not as "
            "`knowstfm validate` left it. Choose another --out."
        )


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files take their places in `folder` only if all is written and all are free."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        yield Path(scratch)
        files = {path.relative_to(scratch).as_posix(): path for path in Path(scratch).rglob("*") if path.is_file()}
        require_free(folder, files)
        written = _written(folder)
        earlier = [path.relative_to(folder).as_posix() for path in folder.glob("figures/*.svg")]
        for outdated in (name for name in earlier if name not in files and _is_ours(folder, name, written)):
            (folder / outdated).unlink()
        # The record comes first and holds both versions, so that a kill in between leaves no file unaccounted for.
        both = {
            name: [checksum(each) for each in (path, folder / name) if each.exists()] for name, path in files.items()
        }
        write_record({"validation": both}, folder / WRITTEN)
        for name, path in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            path.replace(folder / name)


def _written(folder: Path) -> dict[str, list[str]]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return dict(json.loads((folder / WRITTEN).read_bytes())["validation"])
    return {}


def _is_ours(folder: Path, name: str, written: dict[str, list[str]]) -> bool:
    return (folder / name).is_file() and checksum(folder / name) in written.get(name, ())
