"""Reading MEMORY.md, and writing it in the way that keeps OpenClaw's trust in it as it is."""

import operator
import os
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import takewhile
from pathlib import Path

from botcmds.base import files
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.spelling import fold
from botcmds.base.text import decode_in_pieces, utf16_length
from botcmds.features.pins.block import Block, read_block
from botcmds.openclaw.memory.files import MAX_BYTES, MemoryFile, loaded_length
from botcmds.openclaw.memory.trust import Trust, trust_of
from botcmds.openclaw.view import View

_LARGEST_BYTES = 20 * 1024 * 1024


@dataclass(frozen=True)
class Reading:
    memory: MemoryFile
    data: bytes | None
    trust: Trust
    block: Block
    is_utf8: bool
    length: int
    """As OpenClaw counts it."""
    loaded_outside_block: str
    """Folded, for `mentions`."""


def real_path(memory: MemoryFile) -> str:
    return os.path.realpath(memory.path)


def read(view: View, memory: MemoryFile) -> Reading:
    """This can take long, so it runs in a thread."""
    data = _read_bytes(memory.path)
    block = read_block(data)
    try:
        # UTF-16 without a BOM can pass for UTF-8, with NULs.
        is_utf8 = not any("\0" in piece for piece in decode_in_pieces(data or b"", "strict"))
    except UnicodeDecodeError:
        is_utf8 = False
    outside = loaded_text(memory, block.before + block.after)
    trust = trust_of(view, memory.path, data)
    return Reading(memory, data, trust, block, is_utf8, _loaded_length(data or b""), outside)


def _loaded_length(data: bytes) -> int:
    length = so_far = 0
    for piece in decode_in_pieces(data, "replace"):
        if filled := loaded_length(piece):
            length = so_far + filled
        so_far += utf16_length(piece)
    return length


def loaded_text(memory: MemoryFile, data: bytes) -> str:
    """What of such a file reaches the model, folded."""
    if len(data) > max(MAX_BYTES, 8 * memory.cap):
        data = data[: 4 * memory.cap] + data[-4 * memory.cap - 1 :]  # No more than its ends would fit.
    text = data.decode(errors="replace")
    return fold("\0".join(text[part.start : part.stop] for part in memory.kept(text)))


def _read_bytes(path: Path) -> bytes | None:
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise _failure(path, t("it is over 20 MB"))
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise _failure(path, error.strerror) from None


def write_directly(path: Path, content: bytes | None, old: bytes | None) -> None:
    """Does nothing if another writer came between, which the next reading shows."""
    try:
        with suppress(files.ChangedMeanwhile):
            if old is None:
                path.parent.mkdir(exist_ok=True)  # OpenClaw makes a workspace only at its first turn.
            if content is None and not _is_alone(path):
                files.remove_file(path, expected=old or b"")
            else:
                files.replace_file(path, content or b"", expected=old)
    except OSError as error:
        raise _failure(path, error.strerror) from None


def tool_request(path: Path, agent: str, content: bytes, old: bytes) -> dict[str, str]:
    """What the plugin needs to make the change with OpenClaw's own file tools."""
    old_text, new_text = smallest_edit(old.decode("utf-8-sig"), content.decode("utf-8-sig"))
    request = {"agentId": agent, "path": str(path), "sha256": sha256(old).hexdigest()}
    # An edit cannot overwrite what the assistant saves in the same moment, but it needs text to hold on to.
    if old_text.strip():
        return request | {"oldText": old_text, "newText": new_text}
    return request | {"content": content.decode()}


def smallest_edit(old: str, new: str) -> tuple[str, str]:
    """The whole lines that differ, with enough around them to be found only once in `old`."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    head = _equal_lines(before, after)
    tail = _equal_lines(before[head:][::-1], after[head:][::-1])
    # OpenClaw also counts as the same what differs only in blanks or in the width of characters.
    whole, step = " ".join(filter(None, map(fold, before))), 1  # By lines, to let other threads run.
    while True:
        old_text = "".join(before[head : len(before) - tail])
        wanted = fold(old_text)
        if not (head or tail) or (wanted and whole.find(wanted) == whole.rfind(wanted)):
            return old_text, "".join(after[head : len(after) - tail])
        head, tail, step = max(0, head - step), max(0, tail - step), step * 2


def _equal_lines(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(operator.eq, one, other)))


def not_utf8(path: Path) -> Problem:
    return Problem(
        t("`{file}` is not UTF-8, which OpenClaw needs too. I left it untouched.", file=path.name),
        t("Save it as UTF-8, then try again."),
        private=t("File: `{path}`", path=path),
        finding="memory-not-utf8",
    )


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
