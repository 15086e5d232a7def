"""Each workspace file as one chat's next prompt gets it, with the cause and the setting that helps."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from botcmds.base.text import utf16_length
from botcmds.openclaw.config.accounts import roster
from botcmds.openclaw.config.load import dig
from botcmds.openclaw.memory.files import (
    MAX_BYTES,
    NAME,
    PROFILE_NAME,
    SMALLEST_SHARE,
    MemoryFile,
    Obstacle,
    Reach,
    file_cap,
    find_memory,
    find_profile,
    is_in_doubt,
    is_sandboxed,
    loaded_length,
    loads_memory,
    total_cap,
)
from botcmds.openclaw.memory.trust import has_other_memory_plugin, is_searchable
from botcmds.openclaw.prompt.model import Runtime
from botcmds.openclaw.stores.base import Entry
from botcmds.openclaw.view import View


class Hindrance(StrEnum):
    """Why a file does not arrive whole. It has every value of `Obstacle`."""

    FILE_CAP = "file-cap"
    TOTAL_CAP = "total-cap"
    NO_BUDGET = "no-budget"
    GROUP = "group"
    ENCODING = "encoding"
    """It is not UTF-8, so it arrives garbled."""
    SANDBOX = "sandbox"
    CODEX = "codex"
    PLUGIN = "plugin"
    """A plugin in the memory slot decides."""
    STALE = "stale"
    """This release goes on sending the file as it first read it, until a reset or a restart."""
    UNREADABLE = "unreadable"
    """botcmds may not read the file, or OpenClaw's record of it."""
    LOWER_CASE = "lower-case"
    INJECTION_OFF = "injection-off"
    LINK_LEAVES = "link-leaves"
    LINK = "link"
    TOO_LARGE = "too-large"
    UNTRUSTED = "untrusted"


_BY_SIZE = (None, Hindrance.FILE_CAP, Hindrance.TOTAL_CAP, Hindrance.NO_BUDGET)


@dataclass(frozen=True)
class Setting:
    """A config value that would let the whole file in."""

    path: tuple[str, ...]
    value: object

    @property
    def key(self) -> str:
        return ".".join(self.path)


@dataclass(frozen=True)
class WorkspaceFile:
    path: Path
    reach: Reach
    cause: Hindrance | None = None
    length: int = 0
    """In UTF-16 units, as OpenClaw's caps are."""
    text: str = ""
    kept: tuple[range, ...] = ()
    """The parts of `text` that reach the model. What lies between two of them is cut."""
    fixes: tuple[Setting, ...] = ()
    """All of them are needed. Empty if no setting helps."""
    may_keep_more: bool = False
    """OpenClaw picks some lines from a cut AGENTS.md. What room they leave goes to the files after it."""
    is_searchable: bool = False
    """The assistant can look it up with its memory tools, as far as the config shows."""

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def is_only_searchable(self) -> bool:
        return self.is_searchable and self.reach is Reach.LEFT_OUT

    @property
    def lost(self) -> range:
        """The part of `text` that a cut removes."""
        if self.reach is not Reach.CUT or not self.kept:
            return range(0)
        return range(self.kept[0].stop, self.kept[1].start if self.kept[1:] else len(self.text.rstrip()))

    def sees(self, start: int, stop: int) -> bool | None:
        """Whether `text[start:stop]` reaches the model. None if that is unknown."""
        if self.reach is Reach.UNKNOWN:
            return None
        is_kept = any(part.start <= start and stop <= part.stop for part in self.kept)
        return None if self.may_keep_more and not is_kept else is_kept


@dataclass(frozen=True)
class Workspace:
    files: tuple[WorkspaceFile, ...]
    """In the order in which OpenClaw loads them. MEMORY.md is last."""
    memory_file: MemoryFile
    """MEMORY.md for the agent as a whole, with OpenClaw's trust in it."""
    plugin: str | None
    """Another plugin than OpenClaw's own in the memory slot. Its store cannot be read from outside."""

    @property
    def memory(self) -> WorkspaceFile:
        return self.files[-1]

    @property
    def hindered(self) -> list[WorkspaceFile]:
        return [file for file in self.files if file.cause]


def workspace_of(
    view: View, agent: str, key: str, entry: Entry | None, runtime: Runtime, *, is_group: bool
) -> Workspace:
    traits, memory = view.traits, find_memory(view, agent)
    folder, total = memory.path.parent, total_cap(view, agent)
    spent, in_doubt = 0, 0
    files: list[WorkspaceFile] = []
    for name in (*traits.files_before_memory, NAME):
        if name == NAME:
            source = memory
        elif name == PROFILE_NAME and traits.memory_guard:
            source = find_profile(view, agent, memory)
        else:
            source = replace(memory, path=folder / name, obstacle=None)
        own_cap = file_cap(view, agent, name)
        cap = own_cap if total is None else min(own_cap, total - spent)
        file = _read(source.path)
        if file.reach is Reach.MISSING and name not in traits.optional_files:
            spent += utf16_length(f"[MISSING] Expected at: {folder}/{name}")
        elif file.reach is not Reach.MISSING:
            cause = _obstacle(view, agent, name, source, key, runtime, is_group=is_group)
            if cause and cause is not Hindrance.NO_BUDGET:
                file = replace(file, reach=Reach.LEFT_OUT, cause=cause, fixes=_way_round(view, agent, cause))
            elif file.text:
                file = _fitted(
                    file, replace(source, cap=cap if cap >= min(own_cap, SMALLEST_SHARE) else 0), own_cap
                )
                file = replace(file, fixes=_caps_needed(view, agent, name, file, own_cap, spent))
                spent += replace(source, cap=cap).sent_length(file.length) if file.kept else 0
                file = _doubted(view, agent, file, source, key, entry)
        if file.cause is Hindrance.TOTAL_CAP and any(each.may_keep_more for each in files):
            file = replace(file, may_keep_more=True)
        is_near_total = total is not None and spent + in_doubt >= total
        if file.text and in_doubt and is_near_total and file.cause in _BY_SIZE:
            file = replace(file, reach=Reach.UNKNOWN, cause=Hindrance.STALE)
        # The gateway's copy of a file may be of any length, and leaves that much less for the next.
        in_doubt += own_cap * (file.cause is Hindrance.STALE)
        files.append(
            replace(file, is_searchable=name == NAME and bool(file.text) and is_searchable(view, agent))
        )
    plugin = str(dig(view.data, "plugins", "slots", "memory")) if has_other_memory_plugin(view) else None
    return Workspace(tuple(files), memory, plugin)


def _read(path: Path) -> WorkspaceFile:
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            return WorkspaceFile(path, Reach.LEFT_OUT, Hindrance.TOO_LARGE, size)
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return WorkspaceFile(path, Reach.MISSING)
    except OSError:
        return WorkspaceFile(path, Reach.UNKNOWN, Hindrance.UNREADABLE)
    text = data.decode("utf-8", "replace")
    if not (length := loaded_length(text)):
        return WorkspaceFile(path, Reach.MISSING if path.name.upper() == NAME.upper() else Reach.LOADED)
    is_garbled = b"\0" in data or text.count("\ufffd") > data.count("\ufffd".encode())
    return WorkspaceFile(path, Reach.LOADED, Hindrance.ENCODING if is_garbled else None, length, text)


def kept_out_by_runtime(view: View, agent: str, key: str, runtime: Runtime) -> Hindrance | None:
    """Whether what runs this conversation's turns leaves MEMORY.md out of them. It reads no file."""
    if is_sandboxed(view, agent, key):
        return Hindrance.SANDBOX
    return Hindrance.CODEX if runtime is Runtime.CODEX and is_searchable(view, agent) else None


def _obstacle(
    view: View, agent: str, name: str, source: MemoryFile, key: str, runtime: Runtime, *, is_group: bool
) -> Hindrance | None:
    if view.agent_setting(agent, "contextInjection") == "never":
        return Hindrance.INJECTION_OFF
    if name == NAME and not loads_memory(view.traits, key, is_group=is_group):
        return Hindrance.GROUP
    if name == NAME and (cause := kept_out_by_runtime(view, agent, key, runtime)):
        return cause
    if source.obstacle and source.obstacle is not Obstacle.CODEX:
        return Hindrance(source.obstacle.value)
    return Hindrance.LINK if not view.traits.memory_follows_links and source.path.is_symlink() else None


def _fitted(file: WorkspaceFile, source: MemoryFile, own_cap: int) -> WorkspaceFile:
    if not source.cap:
        return replace(file, reach=Reach.LEFT_OUT, cause=Hindrance.NO_BUDGET)
    file = replace(file, kept=tuple(source.kept(file.text)))
    if file.length <= source.cap:
        return file
    cause = Hindrance.FILE_CAP if source.cap == own_cap else Hindrance.TOTAL_CAP
    return replace(file, reach=Reach.CUT, cause=file.cause or cause, may_keep_more=source.has_digest)


def _doubted(
    view: View, agent: str, file: WorkspaceFile, source: MemoryFile, key: str, entry: Entry | None
) -> WorkspaceFile:
    cause = None
    if file.reach is Reach.LEFT_OUT:
        return file
    if file.name in (NAME, PROFILE_NAME) and is_in_doubt(view, source):
        cause = Hindrance.PLUGIN if has_other_memory_plugin(view) else Hindrance.UNREADABLE
    elif is_sandboxed(view, agent, key):
        cause = Hindrance.SANDBOX  # The sandbox has its own copy, from when it was made.
    elif keeps_first_copy(view, entry, file.name, lambda: file.length):
        cause = Hindrance.STALE
    return replace(file, reach=Reach.UNKNOWN, cause=cause) if cause else file


def keeps_first_copy(view: View, entry: Entry | None, name: str, length: Callable[[], int]) -> bool:
    """Whether the conversation goes on with the file as it was before an edit, as on early releases."""
    if entry is None or view.traits.memory_reloads or entry.is_blank or not entry.has_prompt_report:
        return False
    sizes = entry.injected_sizes(name)
    # With heartbeats off, OpenClaw leaves their file out on purpose.
    return length() not in sizes and bool(sizes or name != "HEARTBEAT.md")


def _caps_needed(
    view: View, agent: str, name: str, file: WorkspaceFile, own_cap: int, spent: int
) -> tuple[Setting, ...]:
    fixed_cap, total = view.traits.user_file_cap, total_cap(view, agent)
    if name == PROFILE_NAME and fixed_cap and file.length > fixed_cap:
        return ()
    needs = {
        "bootstrapMaxChars": (file.length, own_cap),
        "bootstrapTotalMaxChars": (spent + file.length, total),
    }
    return tuple(
        Setting(_where(view, agent, setting), _with_room(needed))
        for setting, (needed, cap) in needs.items()
        if cap is not None and needed > cap
    )


def _with_room(length: int) -> int:
    """A round number that leaves the file space to grow."""
    return (length // 5000 + 2) * 5000


def _way_round(view: View, agent: str, cause: Hindrance) -> tuple[Setting, ...]:
    if cause is Hindrance.INJECTION_OFF:
        return (Setting(_where(view, agent, "contextInjection"), "always"),)
    if cause is Hindrance.SANDBOX:
        return (Setting(_where(view, agent, "sandbox", "workspaceAccess"), "rw"),)
    return ()


def _where(view: View, agent: str, *path: str) -> tuple[str, ...]:
    """An agent's own value beats the default, so that is the one to change."""
    if dig(roster(view.data).get(agent), *path) is None:
        return ("agents", "defaults", *path)
    if dig(view.data, "agents", "entries", agent) is not None:
        return ("agents", "entries", agent, *path)
    return ("agents", "list", str(list(roster(view.data)).index(agent)), *path)
