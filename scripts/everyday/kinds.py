"""The families of kinds in kinds.toml, and the clutter in clutter.toml."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scripts.everyday.words import listed

_ENTRY = re.compile(r"(~?)([^(]+?)(?: \((.+)\))?")


@dataclass(frozen=True)
class Kind:
    name: str
    parent: str
    family: str
    prompt: str
    is_hidden: bool = False


def read_table(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


def read_kinds() -> list[Kind]:
    """Family by family, with each kind just before its descendants."""
    kinds: list[Kind] = []
    for family, table in read_table("kinds.toml").items():
        children = {
            parent: [_kind(each, parent, family) for each in listed(text)] for parent, text in table.items()
        }
        below = {kind.name for its in children.values() for kind in its}
        waiting = [_kind(root, "", family) for root in children if root not in below][::-1]
        while waiting:
            kinds.append(kind := waiting.pop())
            waiting += children.get(kind.name, [])[::-1] * (not kind.is_hidden)
    return kinds


def read_clutter() -> list[Kind]:
    """One for each description. Those that give no tag have no name."""
    table = read_table("clutter.toml")
    described = table["tags"] | {"": table["blank"]["texts"]}
    clutter = [Kind(tag, "", "clutter", text) for tag, texts in described.items() for text in texts]
    return clutter + [Kind("", "", "photo", text) for text in table["photos"]["texts"]]


def _kind(entry: str, parent: str, family: str) -> Kind:
    found = _ENTRY.fullmatch(entry)
    assert found, entry
    hidden, name, hint = found.groups("")
    meaning = f"{'' if name[0].isupper() else 'a '}{name} {hint}".strip()
    return Kind(name, parent, family, f"a photo of {meaning}.", bool(hidden))
