"""Why the assistant does not get a message, or why that cannot be told."""

from dataclasses import dataclass
from enum import StrEnum


class Cause(StrEnum):
    """The values are ids of `/session why`."""

    COMPACTION = "compaction"
    HISTORY_LIMIT = "history-limit"
    LOAD_LIMIT = "load-limit"
    """OpenClaw loads only the end of a long transcript. No setting but the model's window moves it."""
    REWIND = "rewind"
    MAINTENANCE = "maintenance"
    RESET_DAILY = "reset-daily"
    RESET_IDLE = "reset-idle"
    RESET_TIMEOUT = "reset-timeout"
    RESET_NEW = "reset-new"
    RESET_RESET = "reset-reset"
    RESET_DELETED = "reset-deleted"
    RESET_UNKNOWN = "reset-unknown"

    @classmethod
    def of_reset(cls, cause: str | None) -> "Cause":
        """From a `Reset.cause` or a `Verdict.clock`."""
        return next((each for each in cls if each in (f"reset-{cause}", cause)), cls.RESET_UNKNOWN)

    @property
    def is_reset(self) -> bool:
        return self.startswith("reset-")


class Doubt(StrEnum):
    CLI_BACKEND = "cli-backend"
    """A program such as Claude Code runs the turns, and keeps its own conversation."""
    CODEX = "codex"
    OTHER_RUNTIME = "other-runtime"
    CONTEXT_ENGINE = "context-engine"
    """A plugin chooses the messages."""
    SERVER_COMPACTION = "server-compaction"
    """The model's provider summarises by itself."""
    WINDOW = "window"
    """The model's window is not known, so neither is the next compaction."""
    FORMULA = "formula"
    """When this release compacts is not known."""
    RULE = "rule"
    """The reset rule is not known: see `NextPrompt.no_rule`."""
    TRANSCRIPT = "transcript"
    """It cannot be read."""


@dataclass(frozen=True)
class Unknown:
    doubt: Doubt
    name: str = ""
    """Of the backend, plugin or model."""
    hides_messages: bool = False
    """What the assistant sees now is unknown too, and not only what it will lose next."""
