"""Digests that tell Snakemake when a rule's code has changed, and that name a result's inputs.

Snakemake sees a script but not the modules behind it. A rule therefore takes `code(script)` as a parameter.
"""

import ast
import hashlib
from functools import cache
from os import PathLike
from pathlib import Path

from knowstfm.pipeline.location import LIBRARY, WORKFLOW

# Plumbing that cannot change a result.
_INERT = ("knowstfm.files", "knowstfm.pipeline.logs", "knowstfm.pipeline.digest")


@cache
def code(script: str, without: tuple[str, ...] = ()) -> str:
    """Digest a script in `workflow_scripts/` and all the library modules that it imports, directly or not.

    Comments, docstrings and layout do not count. `without` names modules or packages that the job never runs.
    """
    return digest_sources(WORKFLOW / "workflow_scripts" / script, LIBRARY, (*_INERT, *without))


def digest_sources(script: Path, library: Path, without: tuple[str, ...] = ()) -> str:
    sources: dict[str, str] = {}
    pending = [("", script)]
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
    modules = []
    for name in names:
        package, *parts = name.split(".")
        if package == library.name and parts:
            stem = library.joinpath(*parts)
            modules += [(name, file) for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()]
    return ast.unparse(tree), modules
