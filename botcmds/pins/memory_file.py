"""Changing the pins in MEMORY.md while the assistant and its user may be writing to it too."""

import asyncio
import codecs
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from botcmds import files
from botcmds.database import Database
from botcmds.i18n import t
from botcmds.openclaw.memory import MemoryFile, loaded_length
from botcmds.pins import ledger
from botcmds.pins.sheet import Sheet
from botcmds.reply import Problem
from botcmds.text import utf16_length
from botcmds.times import now_ms

SETTLE_SECONDS = 0.5
"""How long a file that seems to have lost something must stay the same for that to be believed."""
_PATIENCE_SECONDS = 10
_LARGEST_BYTES = 20 * 1024 * 1024
_SMALL_FILE = 64 * 1024
_PIECE_BYTES = 64 * 1024
"""Going through a large file in pieces is several times faster than holding another copy of it."""
_last_seen: dict[Path, tuple[bytes, int]] = {}
"""Each file's content and length, since comparing bytes costs far less than counting characters."""


class Synced(NamedTuple):
    sheet: Sheet
    length: int
    """Of the file as it was read back, as OpenClaw counts."""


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
        data, length = _read(memory.path)
        sheet = Sheet(db, memory, agent, file, data, now_ms())
        if (sheet.has_lost_pins or data == b"") and settled != (data,):
            settled = (data,)
            await asyncio.sleep(SETTLE_SECONDS)
            continue
        if edit:
            edit(sheet)
        content = sheet.block.content() if sheet.needs_writing else data
        if sheet.needs_writing:
            write = partial(_write, memory.path, content, data)
            # Handing a small file to a thread costs more than writing it.
            if not (write() if length < _SMALL_FILE else await asyncio.to_thread(write)):
                await asyncio.sleep(0.01)
                continue
            length += sheet.block.growth()
            _last_seen[memory.path] = content or b"", length
        if sheet.has_put_back:
            ledger.leave_notice(db, agent)
        if sheet.changed:
            ledger.save(db, sheet.changed.values(), durable=durable)
        return Synced(sheet, length - _trailing_blanks(content or b""))
    raise Problem(t("Something else keeps writing to `{file}`. Try again.", file=memory.path.name))


def _read(path: Path) -> tuple[bytes | None, int]:
    """The file's content and its length in UTF-16 units."""
    try:
        with open(path, "rb", buffering=0) as file:
            size, seen = os.fstat(file.fileno()).st_size, _last_seen.get(path)
            if size > _LARGEST_BYTES:
                raise _failure(path, t("it is over 20 MB"))
            if seen and len(seen[0]) == size and _starts_with(file, seen[0]):
                return seen
            file.seek(0)
            data = file.read()
    except FileNotFoundError:
        return None, 0
    except OSError as error:
        raise _failure(path, error.strerror) from None
    _last_seen[path] = data, _length(path, data)
    return _last_seen[path]


def _starts_with(file: BinaryIO, content: bytes) -> bool:
    at = 0
    while at < len(content):
        piece = file.read(min(_PIECE_BYTES, len(content) - at))
        if not piece or not content.startswith(piece, at):
            return False
        at += len(piece)
    return True


def _length(path: Path, data: bytes) -> int:
    pieces = (data[at : at + _PIECE_BYTES] for at in range(0, len(data), _PIECE_BYTES))
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:  # UTF-16 without a BOM can pass for UTF-8, with NULs.
            return sum(map(utf16_length, codecs.iterdecode(pieces, "utf-8")))
    raise Problem(
        t("`{file}` is not UTF-8, which OpenClaw needs too. I left it untouched.", file=path.name),
        t("Save it as UTF-8, then try again."),
        private=t("File: `{path}`", path=path),
        finding="memory-not-utf8",
    )


def _trailing_blanks(data: bytes) -> int:
    """OpenClaw leaves them out of its count."""
    end = data[-1000:].decode(errors="ignore")
    return utf16_length(end) - loaded_length(end)


def _write(path: Path, content: bytes | None, old: bytes | None) -> bool:
    """Whether the file, read back, holds `content`. If not, another writer came between."""
    try:
        if old is None:
            path.parent.mkdir(exist_ok=True)  # OpenClaw makes a workspace only at its first turn.
        if content is None and _is_alone(path):
            content = b""
        if content is None:
            files.remove_file(path, expected=old or b"")
            return True
        files.replace_file(path, content, expected=old)
        with suppress(FileNotFoundError), open(path, "rb", buffering=0) as file:
            return _starts_with(file, content)
    except files.ChangedMeanwhile:
        pass
    except OSError as error:
        raise _failure(path, error.strerror) from None
    return False


def _is_alone(path: Path) -> bool:
    """OpenClaw takes a workspace that has become empty for a lost one, and then refuses every turn."""
    others = (each for each in path.parent.iterdir() if each != path and not each.name.startswith("."))
    return not any(each.is_file() for each in others)


def _failure(path: Path, reason: object) -> Problem:
    return Problem(
        t("I cannot change `{file}`, so I did nothing: {reason}", file=path.name, reason=reason),
        private=t("File: `{path}`", path=path),
        finding="memory-unwritable",
    )
