"""Changing the pins in MEMORY.md while the assistant and its user may be writing to it too."""

import asyncio
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from botcmds import files
from botcmds.database import Database
from botcmds.i18n import t
from botcmds.openclaw.memory import MemoryFile
from botcmds.pins import ledger
from botcmds.pins.sheet import Sheet
from botcmds.reply import Problem
from botcmds.times import now_ms

SETTLE_SECONDS = 0.5
"""How long a file that seems to have lost something must stay the same for that to be believed."""
_PATIENCE_SECONDS = 10
_LARGEST_BYTES = 20 * 1024 * 1024


class Synced(NamedTuple):
    sheet: Sheet
    text: str
    """The file, as it was read back."""


async def sync(
    db: Database,
    memory: MemoryFile,
    agent: str,
    edit: Callable[[Sheet], None] | None = None,
    *,
    durable: bool = True,
) -> Synced:
    """Bring the file and the database in step, with `edit` made. Call it inside `changing_pins`.

    The file is written first: what a crash keeps from the database is found there next time.
    """
    file = os.path.realpath(memory.path)
    deadline, settled = time.monotonic() + _PATIENCE_SECONDS, None
    while time.monotonic() < deadline:
        data = _read(memory.path)
        text = _decode(memory.path, data or b"")
        sheet = Sheet(db, memory, agent, file, data, now_ms())
        if (sheet.has_lost_pins or data == b"") and settled != (data,):
            settled = (data,)
            await asyncio.sleep(SETTLE_SECONDS)
            continue
        if edit:
            edit(sheet)
        if sheet.needs_writing:
            content = sheet.block.content()
            if not await asyncio.to_thread(_write, memory.path, content, data):
                continue
            text = (content or b"").decode()
        if sheet.changed:
            with db.transaction(durable=durable):
                ledger.save(db, sheet.changed.values())
                if sheet.has_put_back:
                    ledger.leave_notice(db, agent)
        return Synced(sheet, text)
    raise Problem(t("Something else keeps writing to `{file}`. Try again.", file=memory.path.name))


def _read(path: Path) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > _LARGEST_BYTES:
                raise _failure(path, t("it is over 20 MB"))
            return file.read()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise _failure(path, error.strerror) from None


def _decode(path: Path, data: bytes) -> str:
    try:
        if b"\0" not in data:  # UTF-16 without a BOM can pass for UTF-8, with NULs.
            return data.decode()
    except UnicodeDecodeError:
        pass
    raise Problem(
        t("`{file}` is not UTF-8, which OpenClaw needs too. I left it untouched.", file=path.name),
        t("Save it as UTF-8, then try again."),
        private=t("File: `{path}`", path=path),
        finding="memory-not-utf8",
    )


def _write(path: Path, content: bytes | None, old: bytes | None) -> bool:
    """Whether the file, read back, holds `content`. If not, another writer came between."""
    try:
        if old is None:
            path.parent.mkdir(exist_ok=True)  # OpenClaw makes a workspace only at its first turn.
        if content is not None:
            files.replace_file(path, content, expected=old)
        elif old is not None:
            files.remove_file(path, expected=old)
    except files.ChangedMeanwhile:
        return False
    except OSError as error:
        raise _failure(path, error.strerror) from None
    found = _read(path)
    return found == content or bool(found and content and found.startswith(content))


def _failure(path: Path, reason: object) -> Problem:
    return Problem(
        t("I cannot change `{file}`, so I did nothing: {reason}", file=path.name, reason=reason),
        private=t("File: `{path}`", path=path),
        finding="memory-unwritable",
    )
