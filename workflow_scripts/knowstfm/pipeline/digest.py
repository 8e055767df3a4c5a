"""Digests that tell Snakemake when a rule's code has changed, and that name a result's inputs.

Snakemake sees a script but not the modules behind it. A rule therefore takes `code(script)` as a parameter.
"""

import ast
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from knowstfm.io.storage import short_digest
from knowstfm.models.catalog import ARCHITECTURES, BACKBONES
from knowstfm.pipeline.location import LIBRARY, WORKFLOW
from knowstfm.pretrain.recipes import RECIPES

# Plumbing that cannot change a result.
_PLUMBING = "io.storage io.messages pipeline pretrain.curve data.limits data.locations data.download data.retries"
_INERT = tuple(f"knowstfm.{module}" for module in _PLUMBING.split())
# Tables of which a job reads one entry. `model_code` counts that entry in their place.
_CATALOGS = ("ARCHITECTURES", "BACKBONES", "RECIPES")


@cache
def code(script: str, without: tuple[str, ...] = (), also: tuple[str, ...] = ()) -> str:
    """Digest a script in `workflow_scripts/` and all the library modules that it imports, directly or not.

    Comments, docstrings, layout, functions' annotations and the wording of errors do not count. `without` names
    modules or packages that the job never runs, and `also` those that it imports by a name in a string.
    """
    return digest_sources(WORKFLOW / "workflow_scripts" / script, LIBRARY, (*_INERT, *without), also)


@cache
def model_code(script: str, backbone: str | None, without: tuple[str, ...] = (), recipe: str | None = None) -> str:
    """`code` for a job with one backbone and recipe, whatever happens to the others. None stands for any backbone."""
    own = [ARCHITECTURES[BACKBONES[backbone][0]]] if backbone else ARCHITECTURES.values()
    also = tuple(f"knowstfm.models.{module}" for module in own)
    sources = digest_sources(WORKFLOW / "workflow_scripts" / script, LIBRARY, (*_INERT, *without), also, _CATALOGS)
    # Without a backbone's name, its settings come from a checkpoint and not from the catalog.
    return short_digest([sources, BACKBONES.get(backbone or ""), RECIPES.get(recipe or "")])


def digest_sources(
    script: Path, library: Path, without: tuple[str, ...] = (), also: tuple[str, ...] = (), tables: tuple[str, ...] = ()
) -> str:
    """`tables` names top-level variables that do not count."""
    sources: dict[str, list[str]] = {}
    pending = [("", script), *_locate(also, library)]
    while pending:
        name, path = pending.pop()
        if name in sources or any(f"{name}.".startswith(f"{left_out}.") for left_out in without):
            continue
        statements, imported = _parse(path, library)
        sources[name] = [text for text in statements if re.split(r":| =", text, maxsplit=1)[0] not in tables]
        pending.extend(imported)
    return short_digest(sorted(sources.items()))


@cache
def _parse(path: Path, library: Path) -> tuple[list[str], list[tuple[str, Path]]]:
    """A file's statements without their prose, and the library modules that it imports anywhere in its body."""
    tree = ast.parse(path.read_bytes(), path)
    names: list[str] = []
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom(module=str(module)):
                names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
            case ast.Raise(exc=ast.Call() as error):
                error.args = [each for each in error.args if not isinstance(each, ast.Constant | ast.JoinedStr)]
            case ast.arg():
                node.annotation = None
            case ast.FunctionDef():
                node.returns = None
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return list(map(ast.unparse, tree.body)), _locate(names, library)


def _locate(names: Iterable[str], library: Path) -> list[tuple[str, Path]]:
    """The names that are modules of the library, each with its file."""
    modules = []
    for name in names:
        package, *parts = name.split(".")
        if package == library.name and parts:
            stem = library.joinpath(*parts)
            modules += [(name, file) for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()]
    return modules
