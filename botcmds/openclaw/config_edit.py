"""Changing OpenClaw's config as text, in whichever file holds each value."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from botcmds.files import ChangedMeanwhile, locked, replace_file, write_private
from botcmds.i18n import t
from botcmds.openclaw.config import INCLUDE, KeyPath, Source, load_config
from botcmds.openclaw.json5_edit import EditError, Editor
from botcmds.openclaw.view import View
from botcmds.reply import Problem
from botcmds.times import now_ms

BACKUPS_KEPT = 20


class Draft:
    """Edits to the config's files, not yet written."""

    def __init__(self, view: View) -> None:
        self.view = view
        self._editors: dict[Path, Editor] = {}

    def holders(self, path: KeyPath) -> list[Source]:
        """The files that give `path` a value, weakest first."""
        return [source for source in self.view.config.sources if _depth(source, path) == len(path)]

    def home_of(self, path: KeyPath) -> tuple[Editor, KeyPath]:
        """Where a new value for `path` belongs: the file that already holds most of the way to it."""
        sources = self.view.config.sources
        if not sources:
            return self._editor(self.view.locations.config), path
        source = max(reversed(sources), key=lambda each: (_depth(each, path), _is_only_home(each, path)))
        return self._editor(source.path), path[len(source.mount) :]

    def set(self, path: KeyPath, value: object) -> None:
        editor, inner = self.home_of(path)
        editor.set_value(inner, value)

    def remove(self, path: KeyPath) -> None:
        """Remove it from every file, along with any `$include` that brings it in."""
        for source in self.holders(path):
            if inner := path[len(source.mount) :]:
                self._editor(source.path).remove_value(inner)

    def contents(self) -> dict[Path, bytes]:
        edited = {path: _encode(editor.result()) for path, editor in self._editors.items()}
        return {path: data for path, data in edited.items() if data != self.view.config.files.get(path)}

    def _editor(self, path: Path) -> Editor:
        if path not in self._editors:
            content = self.view.config.files.get(path) or b"{}\n"
            self._editors[path] = Editor(content.decode("utf-8", "surrogateescape"))
        return self._editors[path]


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _depth(source: Source, path: KeyPath) -> int:
    """How many keys of `path` this file spells out or is included at; -1 if it lies elsewhere."""
    depth, value = len(source.mount), source.value
    if path[:depth] != source.mount:
        return -1
    while depth < len(path) and isinstance(value, dict) and path[depth] in value:
        value, depth = value[path[depth]], depth + 1
    return depth


def _is_only_home(source: Source, path: KeyPath) -> bool:
    """False for a file that, at that depth, only points to another."""
    value = source.value
    for key in path[len(source.mount) : max(_depth(source, path), 0)]:
        value = value[key]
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
    return Edit(view, replace(view, config=config, _checked={}), contents)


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
            _back_up({path: view.config.files.get(path) for path in edit.contents}, home / "backups")
            try:
                for path, content in edit.contents.items():
                    replace_file(path, content, expected=view.config.files.get(path))
                    written.append(path)
            except (ChangedMeanwhile, OSError):
                for path in written:
                    replace_file(path, view.config.files.get(path) or b"{}\n", expected=edit.contents[path])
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


def _back_up(originals: Mapping[Path, bytes | None], folder: Path) -> None:
    for index, (path, content) in enumerate(originals.items()):
        if content is not None:
            write_private(folder / f"{now_ms()}-{index}-{path.name}", content)
    for old in sorted(folder.glob("[0-9]*"))[:-BACKUPS_KEPT]:
        old.unlink(missing_ok=True)
