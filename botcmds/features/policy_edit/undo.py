"""The owner's config edits, kept so that they can be undone.

A config holds credentials, so the database gets only digests. The old values come from copies of the files,
which are kept for as long as their edit can be undone.
"""

import asyncio
import hashlib
import json
import sqlite3
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from botcmds.base.files import write_private
from botcmds.base.i18n import t
from botcmds.base.json5_text.tree import scan
from botcmds.base.reply import Problem
from botcmds.features.policy_edit.preview import candidate_releases
from botcmds.openclaw.config.edit import (
    ABSENT,
    EMPTY,
    Draft,
    Edit,
    backups,
    decode,
    differences,
    plan_config,
    plan_edit,
    with_value,
    write_edit,
)
from botcmds.openclaw.config.load import KeyPath
from botcmds.openclaw.config.validation import Finding, repair, validate
from botcmds.openclaw.view import View
from botcmds.storage.database import Database

EDITS_KEPT = 10
_RULE_DEPTHS = {"reset": 2, "resetByType": 3, "resetByChannel": 3}


@dataclass(frozen=True)
class _FileEdit:
    path: str
    before: str
    after: str
    parts: list[tuple[KeyPath, str]]
    """Each part that changed, by its keys within this file, with the digest of what it became."""


@dataclass(frozen=True)
class PastEdit:
    id: int
    command: str
    files: list[_FileEdit]
    is_written: bool
    """False if botcmds was stopped while writing, so that it may or may not have happened."""


def digest(value: object) -> str:
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True, default=repr).encode()
    return hashlib.sha256(data).hexdigest()


async def commit(db: Database, home: Path, edit: Edit, command: str, now: int) -> None:
    """The record comes first: whenever the process dies, what was written can be undone."""
    files = await asyncio.to_thread(lambda: [asdict(_describe(edit, file)) for file in edit.contents])
    await asyncio.to_thread(_keep_originals, home, edit, past_edits(db))
    await db.unlocked()
    with db.transaction():
        number = db.insert("config_edits", {"at": now, "command": command, "files": files, "is_written": 0})
    try:
        await asyncio.to_thread(write_edit, edit, home)
    except Problem:
        forget(db, number)
        raise
    await db.unlocked()
    with suppress(sqlite3.Error), db.transaction():
        db.rows("update config_edits set is_written = 1 where id = ?", number)
        newest = "select id from config_edits order by id desc limit ?"
        db.rows(f"delete from config_edits where id not in ({newest})", EDITS_KEPT)


def _originals(home: Path) -> Path:
    """Apart from the backups, which later edits and undos push out."""
    return home / "undo"


def _keep_originals(home: Path, edit: Edit, earlier: list[PastEdit]) -> None:
    needed = {file.before for past in earlier for file in past.files}
    try:
        for copy in _originals(home).glob("*"):
            if copy.name not in needed:
                copy.unlink(missing_ok=True)
        for content in filter(None, map(edit.before.config.files.get, edit.contents)):
            if not (copy := _originals(home) / digest(content)).exists():
                write_private(copy, content)
    except OSError as error:
        raise Problem(
            t("I could not write the config, and it is unchanged: {reason}", reason=error.strerror or error),
            private=t("File: `{path}`", path=error.filename or _originals(home)),
        ) from None


def past_edits(db: Database) -> list[PastEdit]:
    """The latest first."""
    return [
        PastEdit(number, command, [_FileEdit(**file) for file in json.loads(files)], bool(is_written))
        for number, _, command, files, is_written in db.rows("select * from config_edits order by id desc")
    ]


def forget(db: Database, number: int) -> None:
    """A row that outlives its edit is harmless: undoing it finds nothing to do."""
    with suppress(sqlite3.Error):
        db["config_edits"].delete_where("id = ?", [number])


def plan_undo(view: View, home: Path, past: PastEdit) -> Edit:
    """Empty if nothing of that edit is in the files. Slow on JSON5: use a thread."""

    def revert(draft: Draft) -> None:
        for file in past.files:
            _revert(draft, home, past, file)

    return plan_edit(view, revert)


def keeping_repairs(reverted: Edit) -> tuple[Edit, list[str]]:
    """The same undo, less what would bring back a fault that the edit mended. Also gives those keys."""
    view = reverted.before
    releases = candidate_releases(view)

    def faults(data: dict[str, Any]) -> set[Finding]:
        repaired = [(traits, *repair(traits, data, can_repair=True)) for traits in releases]
        found = (f for traits, mended, repairs in repaired for f in (*repairs, *validate(traits, mended)))
        return {finding for finding in found if finding.rejected or finding.fatal}

    present, old = faults(view.data), reverted.after.data
    if faults(old) <= present:
        return reverted, []
    # OpenClaw's own repair keeps what a legacy key meant. A part that it cannot repair stays as it is now.
    wanted, _ = repair(releases[-1], old, can_repair=True)
    for part in _parts((), wanted, view.data):
        if not faults(with_value(view.data, part, _at(wanted, part))) <= present:
            wanted = with_value(wanted, part, _at(view.data, part))
    mended = plan_config(reverted.after, wanted)
    files = {**reverted.contents, **mended.contents}
    contents = {path: content for path, content in files.items() if content != view.config.files.get(path)}
    keys = [".".join(part) for part in _parts((), old, wanted) if _at(old, part) is not ABSENT]
    return Edit(view, mended.after, contents), keys


def _parts(mount: KeyPath, old: Any, new: Any) -> list[KeyPath]:
    changes = differences(old, new)
    return list(dict.fromkeys(_part(mount, leaf) for change in changes for leaf in change.leaves))


def _revert(draft: Draft, home: Path, past: PastEdit, file: _FileEdit) -> None:
    path = Path(file.path)
    current = draft.view.config.files.get(path)
    if digest(current or EMPTY) == file.before:
        return
    original = _backup(home, file.before)
    if original is None:
        if not past.is_written:
            return  # Backups are written before the files.
        raise Problem(t("The backup from before `{command}` is gone.", command=past.command))
    if current is None:
        raise Problem(t("The file that `{command}` edited is no longer in use.", command=past.command))
    if digest(current) == file.after:
        draft.restore(path, original)
        return
    old, now = _value(original), _value(current)
    for keys, written in file.parts:
        part = tuple(keys)
        if digest(_at(now, part)) == digest(_at(old, part)):
            continue
        if digest(_at(now, part)) != written:
            key = ".".join(_mount(draft.view, path) + part)
            raise Problem(
                t(
                    "`{key}` has changed since `{command}`, so I undid nothing.",
                    key=key,
                    command=past.command,
                ),
                t("Set what you want with `/session policy set` or `/session policy fix`."),
            )
        if _at(old, part) is ABSENT:
            parents = (part[:length] for length in range(1, len(part) + 1))
            draft.editor(path).remove_value(part, created=next(p for p in parents if _at(old, p) is ABSENT))
        else:
            draft.editor(path).set_value(part, _at(old, part))


def _backup(home: Path, wanted: str) -> bytes | None:
    if wanted == digest(EMPTY):
        return EMPTY
    for path in (_originals(home) / wanted, *reversed(backups(home))):
        with suppress(OSError):
            if digest(content := path.read_bytes()) == wanted:
                return content
    return None


def _describe(edit: Edit, path: Path) -> _FileEdit:
    before, after = edit.before.config.files.get(path) or EMPTY, edit.contents[path]
    mount, new = _mount(edit.before, path), _value(after)
    parts = _parts(mount, _value(before), new)
    return _FileEdit(str(path), digest(before), digest(after), [(p, digest(_at(new, p))) for p in parts])


def _part(mount: KeyPath, inner: KeyPath) -> KeyPath:
    """A rule counts as one part: half of the old one and half of a newer one would be neither."""
    path = mount + inner
    depth = _RULE_DEPTHS.get(path[1], len(path)) if len(path) > 1 else len(path)
    return inner[: max(depth - len(mount), 1)]


def _mount(view: View, path: Path) -> KeyPath:
    return next((source.mount for source in view.config.sources if source.path == path), ())


def _value(content: bytes) -> Any:
    return scan(decode(content)).value


def _at(value: Any, path: KeyPath) -> Any:
    for key in path:
        value = value.get(key, ABSENT) if isinstance(value, dict) else ABSENT
    return value
