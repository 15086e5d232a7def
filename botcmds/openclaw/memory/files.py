"""MEMORY.md as OpenClaw loads it: which file, in which chats, and how much of it."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from botcmds.base.text import utf16_length
from botcmds.openclaw.channels.keys import is_room
from botcmds.openclaw.config.load import dig
from botcmds.openclaw.memory.trust import Trust, has_other_memory_plugin, is_enforced, is_searchable, trust_of
from botcmds.openclaw.prompt.model import Runtime, model_of
from botcmds.openclaw.releases import ReleaseTraits
from botcmds.openclaw.view import View

NAME = "MEMORY.md"
LOWER_CASE_NAME = "memory.md"
PROFILE_NAME = "USER.md"
MAX_BYTES = 2 * 1024 * 1024
"""OpenClaw does not read a larger file at all."""

SMALLEST_SHARE = 64
_CUT_NOTICE = 78
_DIGEST_NOTICES = 200
# What JavaScript's trimEnd removes, which is not what Python's rstrip does.
_JS_BLANKS = " \t\n\v\f\r\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200B))
)


class Obstacle(StrEnum):
    """Why no chat of an agent gets its memory file."""

    LOWER_CASE = "lower-case"
    INJECTION_OFF = "injection-off"
    LINK_LEAVES = "link-leaves"
    LINK = "link"
    TOO_LARGE = "too-large"
    NO_BUDGET = "no-budget"
    UNTRUSTED = "untrusted"
    SANDBOX = "sandbox"
    CODEX = "codex"


class Reach(StrEnum):
    """How much of the memory file a chat's next prompt gets."""

    LOADED = "loaded"
    CUT = "cut"
    LEFT_OUT = "left-out"
    MISSING = "missing"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class MemoryFile:
    path: Path
    """The user's file, even if this release ignores it. Where there is none, the one to create."""
    cap: int
    """How many UTF-16 units of it fit, after the files that are loaded before it."""
    obstacle: Obstacle | None
    traits: ReleaseTraits
    trust: Trust = Trust.UNTRACKED

    def length(self) -> int | None:
        """Its `loaded_length` (its bytes, if too large to load), 0 if missing, None if it cannot be read."""
        try:
            with self.path.open("rb") as file:
                size = os.fstat(file.fileno()).st_size
                return size if size > MAX_BYTES else loaded_length(file.read().decode("utf-8", "replace"))
        except (FileNotFoundError, NotADirectoryError):
            return 0
        except OSError:
            return None

    @property
    def has_digest(self) -> bool:
        return self.traits.agents_digest and self.path.name == "AGENTS.md"

    def head_and_tail(self, length: int) -> tuple[int, int]:
        """How many UTF-16 units are kept at each end of a file of that `loaded_length`."""
        if length <= self.cap:
            return length, 0
        traits, room = self.traits, self.cap
        if self.has_digest:
            # The notices come out of the tail, and then the head, if the digest uses all of its share.
            head, tail = int(room * 0.45), int(room * 0.15) - max(0, _DIGEST_NOTICES - int(room * 0.05))
            return max(0, head + min(0, tail)), max(0, tail)
        if traits.memory_notice_in_cap:
            # The notice that replaces the middle names the file twice, or is terse under a tiny cap.
            notice = _CUT_NOTICE + 2 * len(self.path.name)
            notice = notice if self.cap - notice - len(f"00{length}") >= 16 else 15
            for _ in range(3):  # It also quotes the two numbers that depend on its own length.
                numbers = f"{int(room * traits.memory_head)}{int(room * traits.memory_tail)}{length}"
                room = max(0, self.cap - notice - len(numbers))
        return int(room * traits.memory_head), int(room * traits.memory_tail)

    def sent_length(self, length: int) -> int:
        """How much of the total cap a file of that `loaded_length` uses."""
        if length <= self.cap or self.has_digest or self.traits.memory_notice_in_cap:
            return min(length, self.cap)
        head, tail = self.head_and_tail(length)
        return head + tail + _CUT_NOTICE + 2 * len(self.path.name) + len(f"{head}{tail}{length}")

    def kept(self, text: str) -> list[range]:
        """The parts of the file's `text` that reach the model, as ranges of its Python indexes."""
        text = text.rstrip(_JS_BLANKS)
        head, tail = self.head_and_tail(utf16_length(text))
        start, end = _whole_characters(text[:head], head), _whole_characters(text[: -tail - 1 : -1], tail)
        return [part for part in (range(start), range(len(text) - end, len(text))) if part]


def read_text(path: Path) -> str:
    """As OpenClaw reads a workspace file: nothing, if it is missing or too large."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_BYTES:
            return path.read_bytes().decode("utf-8", "replace")
    return ""


def loaded_length(text: str) -> int:
    """The size that OpenClaw compares with its cap. A BOM counts, so decode as plain `utf-8`."""
    return utf16_length(text.rstrip(_JS_BLANKS))


def loads_memory(traits: ReleaseTraits, key: str, *, is_group: bool | None) -> bool:
    """The type of the chat that a turn comes from decides. With none, as over RPC, the key does."""
    return traits.memory_in_groups or not (is_room(key) if is_group is None else is_group)


def memory_path(view: View, agent: str) -> Path:
    workspace = view.workspace(agent)
    return workspace / _memory_name(_entries(workspace))


def _entries(workspace: Path) -> dict[str, os.DirEntry[str]]:
    """By listing, as a look-up by name ignores case on Windows and macOS and OpenClaw does not."""
    try:
        return {entry.name: entry for entry in os.scandir(workspace)}
    except OSError:
        return {}


def _memory_name(entries: dict[str, os.DirEntry[str]]) -> str:
    return LOWER_CASE_NAME if LOWER_CASE_NAME in entries and NAME not in entries else NAME


def find_memory(view: View, agent: str) -> MemoryFile:
    workspace, traits = view.workspace(agent), view.traits
    entries = _entries(workspace)
    name = _memory_name(entries)
    cap, entry = _cap(view, agent, workspace, entries), entries.get(name)
    path, obstacle = workspace / name, None
    # Every status comes here, and a file that is too large is left out whether or not it was edited.
    is_too_large = entry is not None and _size(entry) > MAX_BYTES
    trust = trust_of(view, path, _content(path) if traits.memory_guard and not is_too_large else None)
    if view.agent_setting(agent, "contextInjection") == "never":
        obstacle = Obstacle.INJECTION_OFF
    elif name == LOWER_CASE_NAME and not traits.memory_lower_case:
        obstacle = Obstacle.LOWER_CASE
    elif entry and entry.is_symlink() and not _is_inside(path, workspace):
        obstacle = Obstacle.LINK_LEAVES
    elif entry and entry.is_symlink() and not traits.memory_follows_links:
        obstacle = Obstacle.LINK
    elif is_too_large:
        obstacle = Obstacle.TOO_LARGE
    elif not cap:
        obstacle = Obstacle.NO_BUDGET
    elif trust is Trust.UNTRUSTED and is_enforced(view):
        obstacle = Obstacle.UNTRUSTED
    elif is_sandboxed(view, agent, None):
        obstacle = Obstacle.SANDBOX
    elif model_of(view, agent, None).runtime is Runtime.CODEX and is_searchable(view, agent):
        obstacle = Obstacle.CODEX
    return MemoryFile(path, cap, obstacle, traits, trust)


def find_profile(view: View, agent: str, memory: MemoryFile) -> MemoryFile:
    """USER.md, which OpenClaw loads beside `memory` and guards in the same way."""
    path = memory.path.with_name(PROFILE_NAME)
    trust = trust_of(view, path, _content(path))
    obstacle = Obstacle.UNTRUSTED if trust is Trust.UNTRUSTED and is_enforced(view) else None
    if memory.obstacle is Obstacle.INJECTION_OFF:
        obstacle = memory.obstacle
    return replace(memory, path=path, cap=file_cap(view, agent, PROFILE_NAME), obstacle=obstacle, trust=trust)


def is_in_doubt(view: View, memory: MemoryFile) -> bool:
    """Whether OpenClaw's guard may be keeping the file out, for all that botcmds can see."""
    if not view.traits.memory_guard:
        return False
    return has_other_memory_plugin(view) or (memory.trust is Trust.UNKNOWN and is_enforced(view))


def file_cap(view: View, agent: str, name: str) -> int:
    """A workspace file's own cap, before the cap on all of them together."""
    cap = _limit(view, agent, "bootstrapMaxChars") or view.traits.memory_file_cap
    return min(cap, view.traits.user_file_cap or cap) if name == PROFILE_NAME else cap


def total_cap(view: View, agent: str) -> int | None:
    return _limit(view, agent, "bootstrapTotalMaxChars") or view.traits.memory_total_cap


def is_sandboxed(view: View, agent: str, key: str | None) -> bool:
    """Whether the prompt is built from a sandbox's copy of the workspace. Without a key, in every chat."""
    mode, access = (view.agent_setting(agent, "sandbox", name) for name in ("mode", "workspaceAccess"))
    is_other = key is not None and key != f"agent:{agent}:{dig(view.data, 'session', 'mainKey') or 'main'}"
    return (
        view.traits.sandbox_hides_memory
        and access != "rw"
        and (mode == "all" or (mode == "non-main" and is_other))
    )


def _cap(view: View, agent: str, workspace: Path, entries: dict[str, os.DirEntry[str]]) -> int:
    traits = view.traits
    cap = file_cap(view, agent, NAME)
    left = total_cap(view, agent)
    if left is None:
        return cap
    before = [entries[name] for name in traits.files_before_memory if name in entries]
    for name in traits.files_before_memory:
        if name not in entries and name not in traits.optional_files:
            left -= utf16_length(f"[MISSING] Expected at: {workspace}/{name}")
    # A file never has more characters than bytes, so most workspaces need no reading.
    if left - sum(map(_size, before)) < cap:
        left -= sum(min(_length(Path(entry)), file_cap(view, agent, entry.name)) for entry in before)
    return min(cap, left) if left >= SMALLEST_SHARE else 0


def _limit(view: View, agent: str, name: str) -> int:
    value = view.agent_setting(agent, name)
    return int(value) if type(value) in (int, float) and 0 < value < math.inf else 0


def _size(entry: os.DirEntry[str]) -> int:
    try:
        return entry.stat().st_size
    except OSError:
        return 0


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def _length(path: Path) -> int:
    return loaded_length((_content(path) or b"").decode("utf-8", "replace"))


def _is_inside(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _whole_characters(text: str, units: int) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")[: 2 * units].decode("utf-16-le", "ignore"))
