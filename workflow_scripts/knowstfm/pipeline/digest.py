"""Digests that tell Snakemake when a rule's code has changed, and that name a result's inputs.

Snakemake sees a script but not the modules behind it. A rule therefore takes `code(script)` as a parameter.
"""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache
from os import PathLike
from pathlib import Path

from knowstfm.models.catalog import ARCHITECTURES, BACKBONES
from knowstfm.pipeline.location import LIBRARY, WORKFLOW

# Plumbing that cannot change a result.
_PLUMBING = "files hdf5 limits messages startup pipeline data.addresses data.cache data.download data.retries"
_INERT = tuple(f"knowstfm.{module}" for module in _PLUMBING.split())


@cache
def code(script: str, without: tuple[str, ...] = (), also: tuple[str, ...] = ()) -> str:
    """Digest a script in `workflow_scripts/` and all the library modules that it imports, directly or not.

    Comments, docstrings and layout do not count. `without` names modules or packages that the job never runs,
    and `also` those that it imports by a name in a string.
    """
    return digest_sources(WORKFLOW / "workflow_scripts" / script, LIBRARY, (*_INERT, *without), also)


@cache
def model_code(script: str, backbone: str | None, without: tuple[str, ...] = ()) -> str:
    """`code` for a job that runs one backbone, whatever happens to the others. None stands for any backbone."""
    own = [ARCHITECTURES[BACKBONES[backbone][0]]] if backbone else ARCHITECTURES.values()
    others = {module.split(".")[0] for module in ARCHITECTURES.values()} - {module.split(".")[0] for module in own}
    without += tuple(f"knowstfm.models.{package}" for package in sorted(others))
    return code(script, without, tuple(f"knowstfm.models.{module}" for module in own))


def digest_sources(script: Path, library: Path, without: tuple[str, ...] = (), also: tuple[str, ...] = ()) -> str:
    sources: dict[str, str] = {}
    pending = [("", script), *_locate(also, library)]
    while pending:
        name, path = pending.pop()
        if name in sources or any(f"{name}.".startswith(f"{left_out}.") for left_out in without):
            continue
        sources[name], imported = _parse(path, library)
        pending.extend(imported)
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:16]


def checksum(path: str | PathLike[str]) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _parse(path: Path, library: Path) -> tuple[str, list[tuple[str, Path]]]:
    """A file's code without its prose, and the library modules that it imports anywhere in its body."""
    tree = ast.parse(path.read_bytes(), path)
    names: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.unparse(tree), _locate(names, library)


def _locate(names: Iterable[str], library: Path) -> list[tuple[str, Path]]:
    """The names that are modules of the library, each with its file."""
    modules = []
    for name in names:
        package, *parts = name.split(".")
        if package == library.name and parts:
            stem = library.joinpath(*parts)
            modules += [(name, file) for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()]
    return modules
