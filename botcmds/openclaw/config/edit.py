"""Changing OpenClaw's config as text, in whichever file holds each value."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from botcmds.base.files import ChangedMeanwhile, locked, replace_file, write_private
from botcmds.base.i18n import t
from botcmds.base.json5_text.editor import Editor
from botcmds.base.json5_text.tree import EditError
from botcmds.base.reply import Problem
from botcmds.base.times import now_ms
from botcmds.openclaw.config.load import INCLUDE, KeyPath, Source, dig, load_config, section
from botcmds.openclaw.view import View

BACKUPS_KEPT = 30
EMPTY = b"{}\n"
ABSENT: Any = ...
"""The value of a key that is not there."""


@dataclass(frozen=True)
class Change:
    path: KeyPath
    old: Any
    new: Any

    @property
    def leaves(self) -> list[KeyPath]:
        """Of a section that is new, the paths of what is put there."""
        if self.old is not ABSENT or not isinstance(self.new, dict) or not self.new:
            return [self.path]
        inner = (Change((*self.path, key), ABSENT, value) for key, value in self.new.items())
        return [leaf for change in inner for leaf in change.leaves]


def differences(old: Any, new: Any, path: KeyPath = ()) -> Iterator[Change]:
    """Each value that differs, as deep as both sides are objects. An empty section is not worth adding."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from differences(old.get(key, ABSENT), new.get(key, ABSENT), (*path, key))
    elif old is ABSENT and _is_hollow(new):
        return
    elif isinstance(old, bool) != isinstance(new, bool) or (old != new and repr(old) != repr(new)):
        yield Change(path, old, new)


def with_value(config: dict[str, Any], path: KeyPath, value: object) -> dict[str, Any]:
    """A copy that has `value` there. ABSENT removes the key."""
    key, inner = path[0], path[1:]
    changed = {**config, key: with_value(section(config, key), inner, value) if inner else value}
    return {name: item for name, item in changed.items() if item is not ABSENT}


def _is_hollow(value: Any) -> bool:
    return isinstance(value, dict) and all(map(_is_hollow, value.values()))


class Draft:
    """Edits to the config's files, not yet written."""

    def __init__(self, view: View) -> None:
        self.view = view
        self._editors: dict[Path, Editor] = {}
        self._restored: dict[Path, bytes] = {}
        self._mounts: dict[Path, frozenset[KeyPath]] = {}
        for source in view.config.sources:
            file = source.path.resolve()
            self._mounts[file] = self._mounts.get(file, frozenset()) | {source.mount}

    def holders(self, path: KeyPath) -> list[Source]:
        """The files that give `path` a value, weakest first."""
        return [source for source in self.view.config.sources if _depth(source, path) == len(path)]

    def home_of(self, path: KeyPath) -> tuple[Editor, KeyPath]:
        """Where a new value for `path` belongs: the file that already holds most of the way to it."""
        sources = [source for source in self.view.config.sources if not self._is_shared(source)]
        if not sources:
            return self.editor(self.view.locations.config), path
        source = max(reversed(sources), key=lambda each: (_depth(each, path), _is_only_home(each, path)))
        return self.editor(source.path), path[len(source.mount) :]

    def set(self, path: KeyPath, value: object) -> None:
        editor, inner = self.home_of(path)
        if isinstance(value, dict):
            self._remove(path, sparing=editor)  # Their parts of it would be merged in.
        editor.set_value(inner, value)

    def reach(self, wanted: dict[str, Any]) -> None:
        """Make the whole config `wanted`, touching only what differs."""
        changes = {change.path: change.new for change in differences(self.view.data, wanted)}
        # A file that is included in two places cannot change for one, so there its values are spelled out.
        for source in filter(self._is_shared, self.view.config.sources):
            if inside := [path for path in changes if path[: len(source.mount)] == source.mount != path]:
                changes = {path: value for path, value in changes.items() if path not in inside}
                changes[source.mount] = dig(wanted, *source.mount)
        # Additions come first, while the entries that go can still show them the layout.
        for path, value in sorted(changes.items(), key=lambda change: change[1] is ABSENT):
            if value is ABSENT:
                self._remove(path)
            else:
                self.set(path, value)

    def restore(self, file: Path, content: bytes) -> None:
        self._restored[file] = content

    def editor(self, file: Path) -> Editor:
        if file not in self._editors:
            self._editors[file] = Editor(decode(self.view.config.files.get(file) or EMPTY))
        return self._editors[file]

    def contents(self) -> dict[Path, bytes]:
        edited = {
            file: editor.result().encode("utf-8", "surrogateescape") for file, editor in self._editors.items()
        }
        files = self.view.config.files
        return {file: data for file, data in (edited | self._restored).items() if data != files.get(file)}

    def _remove(self, path: KeyPath, sparing: Editor | None = None) -> None:
        """From every file, along with any `$include` that brings it in."""
        for source in self.holders(path):
            inner = path[len(source.mount) :]
            if inner and not self._is_shared(source) and self.editor(source.path) is not sparing:
                self.editor(source.path).remove_value(inner)

    def _is_shared(self, source: Source) -> bool:
        return len(self._mounts[source.path.resolve()]) > 1


def decode(content: bytes) -> str:
    """Bytes that are not UTF-8, such as a GBK comment, survive the way back."""
    return content.decode("utf-8", "surrogateescape")


def _depth(source: Source, path: KeyPath) -> int:
    """How many keys of `path` this file spells out or is included at; -1 if it lies elsewhere."""
    depth, value = len(source.mount), source.value
    if path[:depth] != source.mount:
        return -1
    while depth < len(path) and isinstance(value, dict) and path[depth] in value:
        value, depth = value[path[depth]], depth + 1
    return depth


def _is_only_home(source: Source, path: KeyPath) -> bool:
    """False for a file that, at that depth, only points to another. A new section goes in the main file."""
    depth = _depth(source, path)
    if depth <= 0:
        return True
    value = dig(source.value, *path[len(source.mount) : depth])
    return len(source.mount) < len(path) and not (isinstance(value, dict) and INCLUDE in value)


@dataclass(frozen=True)
class Edit:
    before: View
    after: View
    contents: Mapping[Path, bytes]
    """The new bytes of each file that changes."""


def plan_edit(view: View, change: Callable[[Draft], None]) -> Edit:
    """Apply `change` in memory and load the result as OpenClaw would. Slow on JSON5: use a thread."""
    draft = Draft(view)
    try:
        change(draft)
        contents = draft.contents()
    except EditError as error:
        raise Problem(
            t("I cannot edit the config safely, so I left it alone: {reason}", reason=error)
        ) from None
    config = load_config(view.locations, view.config.env, {**_existing(view), **contents})
    return Edit(view, replace(view, config=config, _validated={}), contents)


def plan_config(view: View, wanted: dict[str, Any]) -> Edit:
    """The edit that makes the config `wanted`, and nothing else."""
    edit = plan_edit(view, lambda draft: draft.reach(wanted))
    if missed := next(differences(edit.after.data, wanted), None):
        key = ".".join(missed.path[:3])
        raise Problem(t("Its `$include` files overlap at `{key}`, so please edit that by hand.", key=key))
    return edit


def _existing(view: View) -> dict[Path, bytes]:
    return {path: content for path, content in view.config.files.items() if content is not None}


def write_edit(edit: Edit, home: Path) -> None:
    """Back up, then replace each file, unless the config changed since it was planned."""
    view = edit.before
    if view.config.env.get("OPENCLAW_NIX_MODE") == "1":
        raise Problem(t("This config is managed by Nix, so change it there."))
    written: list[Path] = []
    try:
        with locked(view.locations.config, home / "locks"):
            if not view.config.is_current():
                raise ChangedMeanwhile
            _back_up({path: view.config.files.get(path) for path in edit.contents}, home)
            try:
                for path, content in edit.contents.items():
                    replace_file(path, content, expected=view.config.files.get(path))
                    written.append(path)
            except (ChangedMeanwhile, OSError):
                for path in written:
                    replace_file(path, view.config.files.get(path) or EMPTY, expected=edit.contents[path])
                raise
    except ChangedMeanwhile:
        raise Problem(
            t("Something else changed the config meanwhile, so I wrote nothing. Ask again.")
        ) from None
    except OSError as error:
        raise Problem(
            t("I could not write the config, and it is unchanged: {reason}", reason=error.strerror or error),
            private=t("File: `{path}`", path=error.filename or view.locations.config),
        ) from None


def backups(home: Path) -> list[Path]:
    """The oldest first."""
    return sorted((home / "backups").glob(f"{'[0-9]' * 13}-*"))


def _back_up(originals: Mapping[Path, bytes | None], home: Path) -> None:
    # After a clock was set back, the newest backup must not pass for the oldest.
    stamp = max([now_ms(), *(int(backup.name[:13]) + 1 for backup in backups(home))])
    for index, (path, content) in enumerate(originals.items()):
        if content is not None:
            write_private(home / "backups" / f"{stamp:013}-{index}-{path.name}", content)
    for old in backups(home)[: -max(BACKUPS_KEPT, len(originals))]:
        old.unlink(missing_ok=True)
