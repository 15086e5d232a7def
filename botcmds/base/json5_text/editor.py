"""Edits JSON5 as text, so that only the values concerned change.

To undo an addition exactly, note `first_missing(text, path)` beforehand and pass it to the removal as
`created`. The text alone cannot tell a parent that was added from one that the user left empty.
"""

import copy
import json
from typing import Any, Self

import json5

from botcmds.base.json5_text.splice import add_entry, cut_entry, replace_value
from botcmds.base.json5_text.style import style_near
from botcmds.base.json5_text.tree import EditError, Node, scan

KeyPath = tuple[str, ...]
_Place = tuple[str | int, ...]  # may also lead into arrays


class Editor:
    """Several edits with one check: `Editor(text).set_value(...).remove_value(...).result()`."""

    def __init__(self, text: str) -> None:
        self._load(text)
        if not isinstance(self._root.value, dict):
            raise EditError("The top level is not an object")
        # Each edit is also made to this plain value, which the finished text has to match.
        self._intended: dict[str, Any] = copy.deepcopy(self._root.value)

    def first_missing(self, path: KeyPath) -> KeyPath | None:
        """The outermost part of `path` that an edit would create, or None if all of it exists."""
        prefixes = (path[:length] for length in range(1, len(path) + 1))
        return next((prefix for prefix in prefixes if self._find(prefix) is None), None)

    def set_value(self, path: KeyPath, value: object) -> Self:
        """Make `path` hold exactly `value`, creating missing parents."""
        value = _as_json(value)
        self._intended_parent(path)[path[-1]] = value
        outermost = self.first_missing(path) or path
        for key in reversed(path[len(outermost) :]):
            value = {key: value}
        self._put(outermost, value)
        return self

    def remove_value(self, path: KeyPath, *, created: KeyPath | None = None) -> Self:
        """Remove `path` if it exists, then any parents left empty, up to and including `created`."""
        if self._find(path):
            del self._intended_parent(path)[path[-1]]
            self._cut(path)
        return self._remove_if_empty(path[:-1], created)

    def append_item(self, path: KeyPath, value: object) -> Self:
        """Add to the end of an array, even if it has such an item. A missing array is created."""
        array = self._find_array(path)
        if array is None:
            return self.set_value(path, [value])
        value = _as_json(value)
        self._intended_parent(path)[path[-1]].append(value)
        self._put((*path, len(array.entries)), value)
        return self

    def remove_item(self, path: KeyPath, value: object, *, created: KeyPath | None = None) -> Self:
        """Remove the last item equal to `value`, if any, then what is left empty, up to `created`."""
        array = self._find_array(path)
        value = _as_json(value)
        for entry in reversed(array.entries if array else []):
            if _same(entry.node.value, value):
                del self._intended_parent(path)[path[-1]][entry.key]
                self._cut((*path, entry.key))
                break
        return self._remove_if_empty(path, created)

    def result(self) -> str:
        """The edited text, once the json5 library agrees that it means what was intended."""
        try:
            parsed = json5.loads(self._text)
        except (ValueError, RecursionError):
            raise EditError("The edited text would not be valid JSON5") from None
        if not _same(parsed, self._intended):
            raise EditError("The edited text would not hold the intended values")
        return self._text

    def _load(self, text: str) -> None:
        self._root = scan(text)
        self._text = text

    def _find(self, place: _Place) -> Node | None:
        node = self._root
        for key in place:
            entry = node.find(key)
            if entry is None:
                return None
            node = entry.node
        return node

    def _find_array(self, path: KeyPath) -> Node | None:
        node = self._find(path)
        if node and not isinstance(node.value, list):
            raise EditError(f"{'.'.join(path)} is not an array")
        return node

    def _parent(self, place: _Place) -> Node:
        parent = self._find(place[:-1])
        assert parent is not None
        return parent

    def _intended_parent(self, path: KeyPath) -> dict[str, Any]:
        if not path:
            raise EditError("The path is empty")
        parent = self._intended
        for length, key in enumerate(path[:-1], start=1):
            parent = parent.setdefault(key, {})
            if not isinstance(parent, dict):
                raise EditError(f"{'.'.join(path[:length])} is not an object")
        return parent

    def _put(self, place: _Place, value: Any) -> None:
        parent = self._parent(place)
        entry = parent.find(place[-1])
        if entry and _same(entry.node.value, value):
            return
        if entry and isinstance(value, dict | list) and type(entry.node.value) is type(value):
            self._put_entries(place, entry.node, value)
            return
        style = style_near(self._text, self._root, parent)
        if entry:
            self._load(replace_value(self._text, entry, value, style))
        else:
            self._load(add_entry(self._text, parent, place[-1], value, style))

    def _put_entries(self, place: _Place, old: Node, value: dict[Any, Any] | list[Any]) -> None:
        wanted = value if isinstance(value, dict) else dict(enumerate(value))
        # Additions come first, while the entries that go can still show them the layout.
        for key, item in wanted.items():
            self._put((*place, key), item)
        for entry in reversed(old.entries):
            if entry.key not in wanted:
                self._cut((*place, entry.key))

    def _cut(self, place: _Place) -> None:
        # An earlier duplicate of a key would take effect, so all go. The next item of an array stays.
        while entry := (parent := self._parent(place)).find(place[-1]):
            self._load(cut_entry(self._text, parent, entry, style_near(self._text, self._root, parent)))
            if isinstance(parent.value, list):
                break

    def _remove_if_empty(self, path: KeyPath, created: KeyPath | None) -> Self:
        if created and path[: len(created)] == created:
            node = self._find(path)
            if node is None or node.value in ({}, []):
                self.remove_value(path, created=created)
        return self


def _as_json(value: object) -> Any:
    """A copy made of JSON's own types."""
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise EditError(f"The value cannot be written as JSON: {error}") from None


def _same(left: Any, right: Any) -> bool:
    """Equality as JSON sees it: 4.0 is 4 and NaN is NaN, but true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_same, left, right))
    if isinstance(left, bool) != isinstance(right, bool):
        return False
    return bool(left == right or (left != left and right != right))
