"""A configuration: checked before any job starts, and recorded with the run."""

import json
import platform
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import cache, reduce
from importlib.metadata import distributions
from operator import getitem
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from knowstfm import __version__
from knowstfm.io.storage import write_record
from knowstfm.pipeline.location import WORKFLOW


class ConfigError(ValueError):
    """A setting that no job could run with."""


def validate(config: dict[str, Any]) -> None:
    """Refuse unknown keys at every level and values of the wrong kind, naming each. Numbers typed as text are read."""
    validator = Draft202012Validator(schema())
    for error in list(validator.iter_errors(config)):
        # YAML leaves `1e-3` as text, and `--config` does so with everything that is nested.
        if error.validator in ("type", "enum") and isinstance(error.instance, str):
            *parents, key = error.absolute_path
            with suppress(ValueError):
                reduce(getitem, parents, config)[key] = json.loads(error.instance.lower())
    problems = [problem for error in validator.iter_errors(config) for problem in _explain(error)]
    if problems:
        raise ConfigError("The configuration is not valid:\n  " + "\n  ".join(sorted(problems)))


def require_known(where: str, names: Any, known: Any) -> None:
    """Refuse names that refer to nothing, such as a model that has no entry under `models`."""
    for name in names:
        if name not in known:
            raise ConfigError(f"{where} names {name!r}, which is not defined. {_suggest(name, known)}")


def data_folder(config: Mapping[str, Any]) -> Path | None:
    """`data_dir`, spelt in one way, since a new spelling of an input's path would rerun all that follows from it."""
    folder = Path(config["data_dir"]).expanduser().resolve() if config["data_dir"] else None
    if folder and not folder.is_dir():
        raise ConfigError(f"data_dir is {config['data_dir']!r}, which is no folder. Correct it, or leave it out.")
    return folder


@cache
def schema() -> dict[str, Any]:
    """One schema from the files in `schemas/`, each of which holds top-level `properties` and maybe `$defs`."""
    merged: dict[str, Any] = {"type": "object", "properties": {}, "$defs": {}}
    for path in sorted((WORKFLOW / "schemas").glob("*.yaml")):
        for section, entries in yaml.safe_load(path.read_bytes()).items():
            merged[section].update(entries)
    _close(merged)
    return merged


def _close(node: Any) -> None:
    """Make every object that lists its keys refuse all others."""
    if isinstance(node, dict):
        if node.get("type") == "object" and "properties" in node:
            node.setdefault("additionalProperties", False)
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            _close(child)


def _explain(error: ValidationError) -> list[str]:
    path = [str(step) for step in error.absolute_path]
    if error.validator != "additionalProperties":
        return [f"{'.'.join(path) or 'top level'}: {error.message}"]
    known = error.schema["properties"]
    unknown = [str(key) for key in error.instance if key not in known]
    return [f"unknown key {'.'.join([*path, key])!r}. {_suggest(key, known)}" for key in unknown]


def _suggest(name: str, known: Any) -> str:
    close = get_close_matches(name, list(known), n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."


def record_start(config: Mapping[str, Any], folder: str) -> None:
    """What this run was started with, in a file named by its time. Score rows also hold their own origins."""
    commit = None
    if (WORKFLOW / ".git").exists():
        with suppress(OSError):
            describe = ["git", "-C", str(WORKFLOW), "describe", "--always", "--dirty", "--abbrev=40"]
            commit = subprocess.run(describe, capture_output=True, text=True).stdout.strip()
    record = {
        "command": sys.argv,
        "version": __version__,
        "commit": commit,
        "python": platform.python_version(),
        "platform": platform.platform(),
        "packages": {package.name: package.version for package in distributions()},
        "config": config,
    }
    write_record(record, Path(folder) / f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}.json")
