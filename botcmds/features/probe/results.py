"""What a probe saw. It holds nothing that the chat which ran it may not see."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from itertools import pairwise
from typing import Self

from botcmds.features.probe.script import Script
from botcmds.openclaw.policy.history_limit import HistoryLimit


class Cause(StrEnum):
    HISTORY = "history"
    """A history limit cut the opening."""
    COMPACTION = "compaction"
    RESET = "reset"
    IGNORED = "ignored"
    """The opening was in sight, and not followed."""
    UNSEEN = "unseen"
    """It was out of sight, and nothing shows why."""
    CONFLICT = "conflict"
    """Memory says otherwise than the opening."""
    CROWDING = "crowding"
    """Memory took the room, and so brought a compaction on."""
    UNFINISHED = "unfinished"
    UNCONFIRMED = "unconfirmed"
    UNCLEAR = "unclear"
    """Too few replies could be judged."""
    ECHOED = "echoed"
    NO_COMPARISON = "no-comparison"
    MODELS = "models"
    """The two runs were answered by different models."""
    FILES = "files"
    """They were given different workspace files."""


class Fault(StrEnum):
    TABLE = "table"
    NO_LIST = "no-list"
    NO_NAME = "no-name"
    NO_WORD = "no-word"
    NO_CODE = "no-code"


CUTS = (Cause.HISTORY, Cause.COMPACTION, Cause.RESET)


@dataclass
class Turn:
    number: int
    question: str
    quote: str = ""
    faults: list[str] = field(default_factory=list)
    error: str = ""
    """`model`, `timeout`, `empty`, `gateway`, `unguarded` or `compaction`. The quote holds any detail."""
    opening: str = "present"
    """In this turn's request: `present`, in a `summary`, or gone by one of CUTS."""
    asks_code: bool = False
    bleed: str = ""
    is_unclear: bool = False

    @property
    def held(self) -> bool:
        return not (self.error or self.faults or self.is_unclear)


@dataclass
class Arm:
    wants_memory: bool
    turns: list[Turn] = field(default_factory=list)
    files: dict[str, int] | None = None
    """The workspace files in its prompt and their sizes, by the gateway's report."""
    models: list[str] = field(default_factory=list)
    tokens: int = 0
    is_finished: bool = False
    echoed_code: bool = False
    """A later reply repeated the code word unasked, so that recalling it proves nothing."""

    @property
    def memory_size(self) -> int:
        return sum(size for name, size in (self.files or {}).items() if is_memory(name))

    @property
    def memory(self) -> bool:
        return self.wants_memory if self.files is None else self.memory_size > 0

    @property
    def first_miss(self) -> int | None:
        return next((turn.number for turn in self.turns if turn.faults), None)

    @property
    def stable_miss(self) -> int | None:
        clear = (turn for turn in self.turns if not turn.is_unclear)
        return next((one.number for one, two in pairwise(clear) if one.faults and two.faults), None)

    @property
    def lone_misses(self) -> list[Turn]:
        """Those before any stable failure, which are only to watch."""
        stable = self.stable_miss
        return [turn for turn in self.turns if turn.faults and (stable is None or turn.number < stable)]

    @property
    def cut(self) -> Turn | None:
        """The first turn whose request lacked the opening."""
        return next((turn for turn in self.turns if turn.opening in CUTS), None)

    @property
    def failed_turn(self) -> Turn | None:
        return next((turn for turn in self.turns if turn.error), None)


@dataclass
class Run:
    script: Script
    started_at: int
    arms: list[Arm]
    """The first is as the chat is. A second, with memory off, follows only if it could tell more."""
    one_arm_because: str = ""
    """`group`, `no-file`, `not-loaded` or `release`."""
    handed_back: list[str] = field(default_factory=list)
    """The workspace files that the second arm was given by botcmds instead of by OpenClaw."""
    limit: HistoryLimit | None = None
    model_key: str = "agents.defaults.model.primary"
    """The config key, or the chat command, that chose the model."""
    settings: dict[str, str] = field(default_factory=dict)
    """What `/probe compare` compares. A value that starts with `#` is only a digest."""
    was_stopped: bool = False

    def dumps(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def loads(cls, stored: str) -> Self:
        fields = json.loads(stored)
        arms = [Arm(**arm | {"turns": [Turn(**turn) for turn in arm["turns"]]}) for arm in fields["arms"]]
        limit = HistoryLimit(**fields["limit"]) if fields["limit"] else None
        script = Script(**fields["script"] | {"questions": tuple(fields["script"].get("questions", ()))})
        return cls(**fields | {"script": script, "arms": arms, "limit": limit})


def is_memory(file_name: str) -> bool:
    return file_name.lower() == "memory.md"
