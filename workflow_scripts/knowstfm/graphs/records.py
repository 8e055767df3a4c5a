"""The YAML files in which links are kept. People edit them, so a rewrite keeps their comments and layout."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, CommentedMap, YAMLError

from knowstfm.io.storage import FIRST_VERSION, VERSION_KEY, atomic_path, checked


def read_link_file(path: Path) -> Any:
    """The file's mapping. One written by hand may leave its version out."""
    try:
        record = _yaml().load(path)
    except YAMLError as error:
        raise ValueError(f"{path} is not valid YAML. Correct it; nothing was changed.\n{error}") from None
    if not isinstance(record, dict):
        raise ValueError(f"{path} holds no 'key: value' lines. docs/wikidata.md shows its layout.")
    checked(path, record)
    return record


def write_link_file(record: dict[str, Any], path: Path) -> None:
    if VERSION_KEY not in record:
        record = record if isinstance(record, CommentedMap) else CommentedMap(record)
        record.insert(0, VERSION_KEY, FIRST_VERSION)
    with atomic_path(path.resolve()) as scratch:  # resolved, so that a symbolic link stays one
        _yaml().dump(record, scratch)


def one_line(**fields: Any) -> CommentedMap:
    """A mapping that is written on a single line."""
    mapping = CommentedMap(fields)
    mapping.fa.set_flow_style()
    return mapping


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def _yaml() -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml
