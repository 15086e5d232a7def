"""Finds where each value of a JSON5 text starts and ends, which the json5 library does not tell."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import json5

LINE_ENDS = "\r\n\u2028\u2029"
LINE_BREAK = rf"(?:\r\n|[{LINE_ENDS}])"
SPACE = rf"(?:[^\S{LINE_ENDS}]|\ufeff)"
BLOCK_COMMENT = r"/\*(?s:.*?)\*/"
COMMENT = rf"//[^{LINE_ENDS}]*|{BLOCK_COMMENT}"
STRING = r""""(?s:[^"\\]|\\.)*+"|'(?s:[^'\\]|\\.)*+'"""

_FILLER = re.compile(rf"(?:[^\S\x1c-\x1f\x85]+|\ufeff|{COMMENT})*+")
_ATOM = re.compile(rf"""{STRING}|[^\s\ufeff,:/"'\[\]{{}}]+""")
_PLAIN_KEY = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")
_PLAIN_STRING = re.compile(rf"[\"'][^\\{LINE_ENDS}]*")


class EditError(ValueError):
    """The text is not JSON5, or the edit cannot be made safely."""


@dataclass
class Node:
    """A value and its span. An object or an array also has entries."""

    start: int
    end: int
    value: Any
    entries: list["Member"] = field(default_factory=list)

    def find(self, key: str | int) -> "Member | None":
        """The entry that counts: of duplicate keys, the last."""
        return next((entry for entry in reversed(self.entries) if entry.key == key), None)

    def walk(self) -> Iterator["Node"]:
        yield self
        for entry in self.entries:
            yield from entry.node.walk()


@dataclass
class Member:
    """A member of an object, or an item of an array with its index as the key."""

    key: str | int
    start: int
    key_end: int
    node: Node
    comma: int | None


def scan(text: str) -> Node:
    """For editing. It lets any bare key pass, as the json5 library checks the result."""
    return _scan(text, only_value=False)


def value_of(text: str) -> Any:
    """Accepts nothing that the library refuses, and keeps no nodes for the garbage collector to pause on."""
    return _scan(text, only_value=True).value


def _scan(text: str, only_value: bool) -> Node:
    try:
        root = _scan_value(text, _skip(text, 0), only_value)
    except RecursionError:
        raise EditError("The text is nested too deeply") from None
    if (end := _skip(text, root.end)) < len(text):
        raise _invalid(text, end)
    return root


def _scan_value(text: str, start: int, only_value: bool) -> Node:
    if not text.startswith(("{", "["), start):
        atom = _atom(text, start)
        return Node(start, start + len(atom), _decode(atom, text, start))
    is_object = text[start] == "{"
    entries: list[Member] = []
    values: dict[str | int, Any] = {}
    at, comma = _skip(text, start + 1), None
    while not text.startswith("}" if is_object else "]", at):
        if values and comma is None:
            raise _invalid(text, at)
        key, key_end, value_start = _scan_key(text, at, only_value) if is_object else (len(values), at, at)
        node = _scan_value(text, value_start, only_value)
        after = _skip(text, node.end)
        comma = after if text.startswith(",", after) else None
        values[key] = node.value
        if not only_value:
            entries.append(Member(key, at, key_end, node, comma))
        at = after if comma is None else _skip(text, comma + 1)
    return Node(start, at + 1, values if is_object else list(values.values()), entries)


def _scan_key(text: str, start: int, is_strict: bool) -> tuple[str, int, int]:
    """The key, its end, and the start of its value."""
    atom = _atom(text, start)
    end = start + len(atom)
    colon = _skip(text, end)
    if not text.startswith(":", colon):
        raise _invalid(text, colon)
    if atom[0] in "\"'":
        key = _decode(atom, text, start)
    elif _PLAIN_KEY.fullmatch(atom):
        key = atom
    elif is_strict:
        (key,) = _decode(f"{{{atom}:0}}", text, start)
    else:
        key = _decode(f'"{atom}"', text, start)
    return key, end, _skip(text, colon + 1)


def _decode(atom: str, text: str, start: int) -> Any:
    # The library is slow, so it is asked only about what is unusual.
    if _PLAIN_STRING.fullmatch(atom):
        return atom[1:-1]
    if "\\u" not in atom:
        with suppress(ValueError):
            return json.loads(atom)
    try:
        return json5.loads(atom)
    except ValueError:
        raise _invalid(text, start) from None


def _atom(text: str, start: int) -> str:
    if match := _ATOM.match(text, start):
        return match.group()
    raise _invalid(text, start)


def _skip(text: str, start: int) -> int:
    match = _FILLER.match(text, start)
    return match.end() if match else start


def _invalid(text: str, offset: int) -> EditError:
    # Only the place is named: the text itself may be a credential.
    line = text.count("\n", 0, offset) + 1
    return EditError(f"Line {line} is not valid JSON5")
