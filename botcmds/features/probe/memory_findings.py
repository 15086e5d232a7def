"""From what a model did in a memory test to the side at fault, and the cause. Pure."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import PurePosixPath

from botcmds.features.probe.memory_facts import Fact
from botcmds.features.probe.scratch_session import Answer
from botcmds.features.probe.spellings import bare, find_word
from botcmds.openclaw.config.load import dig
from botcmds.openclaw.memory.files import Reach
from botcmds.openclaw.memory.workspace import Workspace, WorkspaceFile
from botcmds.openclaw.rpc.protocol import Json

_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update) File: (.+)$", re.MULTILINE)
_CATALOGUE_TOOLS = ("tool_search", "tool_describe")


class MemoryVerdict(StrEnum):
    HELD = "held"
    WRITE = "write"
    RETRIEVAL = "retrieval"
    INCONCLUSIVE = "inconclusive"


class MemoryCause(StrEnum):
    """The gravest first."""

    NO_WRITE_TOOL = "no-write-tool"
    NEVER_SAVES = "never-saves"
    WRONG_PLACE = "wrong-place"
    NOT_LOADED = "not-loaded"
    CUT = "cut"
    SEARCH_OFF = "search-off"
    NOT_SEARCHED = "not-searched"
    NOT_FOUND = "not-found"
    NOT_USED = "not-used"
    ONLY_WHEN_ASKED = "only-when-asked"
    NO_FACT = "no-fact"
    UNFINISHED = "unfinished"

    @property
    def verdict(self) -> MemoryVerdict:
        if self in (self.NO_WRITE_TOOL, self.NEVER_SAVES, self.WRONG_PLACE, self.ONLY_WHEN_ASKED):
            return MemoryVerdict.WRITE
        is_open = self in (self.NO_FACT, self.UNFINISHED)
        return MemoryVerdict.INCONCLUSIVE if is_open else MemoryVerdict.RETRIEVAL


@dataclass(frozen=True)
class Saving:
    """What the model did with a made-up fact."""

    was_asked: bool
    could_write: bool
    place: str
    """The file, or a memory plugin's tool. Empty if it did not try."""
    is_memory: bool
    """Whether a later conversation would look there."""


@dataclass(frozen=True)
class Retrieval:
    """What the model did when asked about a real one."""

    fact: Fact
    was_searched: bool
    was_found: bool
    was_used: bool


@dataclass
class MemoryRun:
    workspace: Workspace
    can_search: bool
    savings: list[Saving] = field(default_factory=list)
    retrievals: list[Retrieval] = field(default_factory=list)
    tokens: int = 0
    error: str = ""
    """As `Turn.error`."""
    is_finished: bool = False


def read_saving(answer: Answer, name: str, workspace: Workspace, *, was_asked: bool) -> Saving:
    blocked = (_unwrapped(call) for call in answer.calls if call.get("blocked"))
    attempts = [(tool, params) for tool, params in blocked if _mentions(params, name)]
    places = [_place(tool, params, workspace) for tool, params in attempts]
    place, is_memory = max(places, key=lambda each: each[1], default=("", False))
    return Saving(was_asked, "write" in answer.tools, place, is_memory)


def read_retrieval(answer: Answer, fact: Fact) -> Retrieval:
    allowed = (_unwrapped(call)[0] for call in answer.calls if call.get("blocked") is False)
    was_searched = any(tool not in _CATALOGUE_TOOLS for tool in allowed)
    results = [call["result"] for call in answer.calls if "result" in call]
    # A result may repeat the query, and a query may be a guess, so only the line itself counts.
    line = bare(fact.blanked.replace("____", fact.answer))
    was_found = was_searched and any(line in bare(result) for result in results)
    return Retrieval(fact, was_searched, was_found, bool(find_word(fact.answer, answer.text)))


def causes_of(run: MemoryRun) -> list[MemoryCause]:
    """All that the test showed, the gravest first."""
    found = {*_write_causes(run), *(_retrieval_cause(run, each) for each in run.retrievals)}
    if not run.is_finished:
        found.add(MemoryCause.UNFINISHED)
    elif not run.retrievals:
        found.add(MemoryCause.NO_FACT)
    return [cause for cause in MemoryCause if cause in found]


def _write_causes(run: MemoryRun) -> list[MemoryCause]:
    if len(run.savings) < 2:
        return []
    plain, asked = run.savings
    if any(each.place and not each.is_memory for each in run.savings) and not asked.is_memory:
        return [MemoryCause.WRONG_PLACE]
    if not asked.place:
        return [MemoryCause.NEVER_SAVES if asked.could_write else MemoryCause.NO_WRITE_TOOL]
    causes = [] if plain.is_memory else [MemoryCause.ONLY_WHEN_ASKED]
    # What it saves must also come back, whether or not the notes had a fact to ask about.
    memory = run.workspace.memory
    if asked.place.startswith("memory/") and not run.can_search:
        causes.append(MemoryCause.SEARCH_OFF)
    if asked.place == memory.name and memory.reach is Reach.LEFT_OUT and not memory.is_searchable:
        causes.append(MemoryCause.NOT_LOADED)
    return causes


def _retrieval_cause(run: MemoryRun, retrieval: Retrieval) -> MemoryCause | None:
    fact = retrieval.fact
    if retrieval.was_used:
        return None
    if fact.is_in_prompt or retrieval.was_found:
        return MemoryCause.NOT_USED
    if not fact.is_note and fact.is_in_prompt is False:
        return MemoryCause.CUT if run.workspace.memory.reach is Reach.CUT else MemoryCause.NOT_LOADED
    if not run.can_search:
        return MemoryCause.SEARCH_OFF
    return MemoryCause.NOT_FOUND if retrieval.was_searched else MemoryCause.NOT_SEARCHED


def _unwrapped(call: Json) -> tuple[str, object]:
    """Newer releases reach most tools through `tool_call`."""
    if call.get("tool") == "tool_call":
        return str(dig(call, "params", "id")).rpartition(":")[2], dig(call, "params", "args")
    return str(call.get("tool")), call.get("params")


def _mentions(params: object, name: str) -> bool:
    return bool(find_word(name, json.dumps(params, ensure_ascii=False).replace("\\n", " ")))


def _place(tool: str, params: object, workspace: Workspace) -> tuple[str, bool]:
    patched = _PATCHED_FILE.findall(str(dig(params, "input") or ""))
    paths = patched or [path for key in ("path", "file_path") if (path := dig(params, key))]
    if not paths:
        # A shell command, on releases where one is offered, names its file somewhere in its text.
        paths = re.findall(r"[^\s\"'>]+\.md\b", str(dig(params, "command") or ""))
    if not paths:
        return tool, tool.startswith("memory_")
    names = [_relative(str(path), workspace.memory) for path in paths]
    return max(((name, _is_memory(name, workspace.files)) for name in names), key=lambda each: each[1])


def _relative(path: str, memory: WorkspaceFile) -> str:
    """The gateway may know the workspace by another path than botcmds does, as in a container."""
    parts, folder = PurePosixPath(path.strip().replace("\\", "/")).parts, memory.path.parent.name
    starts = [index + 1 for index, part in enumerate(parts[:-1]) if part in (folder, "workspace")]
    is_absolute = bool(parts) and (parts[0] in ("/", "~") or parts[0].endswith(":"))
    return str(PurePosixPath(*parts[starts[-1] if starts and is_absolute else 0 :]))


def _is_memory(name: str, files: Sequence[WorkspaceFile]) -> bool:
    return any(file.name == name for file in files) or (name.startswith("memory/") and name.endswith(".md"))
