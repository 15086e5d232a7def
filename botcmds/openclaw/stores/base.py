"""What every store of conversations offers, and what it says about one of them."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.text import Text
from botcmds.openclaw.config.load import dig, items, section
from botcmds.openclaw.stores.branch import Branch
from botcmds.openclaw.stores.transcripts import Ending, Event, Pointer, TranscriptMessage, message_in

_LAST_MS = 253_370_764_800_000  # The year 9999: later times cannot be shown.


class Route(NamedTuple):
    """Where a conversation's latest message came from."""

    channel: str
    account: str
    thread: str | None
    address: str
    is_direct: bool


@dataclass(frozen=True)
class Entry:
    """What OpenClaw stores about one conversation. Times are in ms."""

    updated_at: int
    started_at: int | None = None
    last_interaction_at: int | None = None
    session_id: str = ""
    file: str = ""
    """Only the transcript's name: the gateway may see its folder under another path."""
    revision: str | None = None
    total_tokens: int | None = None
    is_token_count_stale: bool = False
    context_tokens: int | None = None
    compactions: int = 0
    is_running: bool = False
    run_ended_at: int = 0
    is_blank: bool = False
    """Reset, and nothing said since."""
    is_model_locked: bool = False
    thinking_level: str | None = None
    parent_key: str | None = None
    creator_id: str | None = None
    raw: dict[str, Any] = field(default_factory=dict, repr=False, hash=False)
    """As stored. Only `botcmds.openclaw` reads it."""

    @property
    def last_message_at(self) -> int:
        """The last message, or the end of the reply to it."""
        return max(self.last_interaction_at or self.updated_at, self.run_ended_at)

    @property
    def route(self) -> Route:
        raw = self.raw
        origin = section(raw, "delivery", "origin") or section(raw, "origin")
        target = section(raw, "delivery", "context") or section(raw, "deliveryContext")
        return Route(
            channel=str(origin.get("provider") or target.get("channel") or raw.get("lastChannel") or ""),
            account=str(origin.get("accountId") or target.get("accountId") or "default"),
            thread=_text(origin.get("threadId") or target.get("threadId")),
            address=str(origin.get("from") or target.get("to") or raw.get("lastTo") or ""),
            is_direct=(origin.get("chatType") or raw.get("chatType")) in (None, "direct"),
        )

    @property
    def chosen_model(self) -> str | None:
        """The one picked with `/model`."""
        provider, model = self.raw.get("providerOverride"), _text(self.raw.get("modelOverride"))
        return f"{provider}/{model}" if provider and model else model

    @property
    def is_cli_session(self) -> bool:
        provider = str(self.raw.get("providerOverride") or self.raw.get("modelProvider"))
        return any(provider in section(self.raw, name) for name in ("cliSessionBindings", "cliSessionIds"))

    @property
    def fallback(self) -> tuple[str, str] | None:
        """The chosen model, and the one that answered in its place."""
        notice = section(self.raw, "fallbackNotice")
        chosen = notice.get("selectedModel") or self.raw.get("fallbackNoticeSelectedModel")
        active = notice.get("activeModel") or self.raw.get("fallbackNoticeActiveModel")
        return (str(chosen), str(active)) if chosen and active and chosen != active else None

    @property
    def spawned_by(self) -> str | None:
        """For a sub-agent, the key of the conversation that started it."""
        return _text(self.raw.get("spawnedBy")) or self.parent_key

    @property
    def is_forked(self) -> bool:
        """It began as a copy of its parent's conversation."""
        return bool(self.raw.get("forkedFromParent") or self.raw.get("forkSource"))

    @property
    def archived_at(self) -> int | None:
        return whole_number(self.raw.get("archivedAt"))

    @property
    def has_prompt_report(self) -> bool:
        return bool(items(self.raw, "systemPromptReport", "injectedWorkspaceFiles"))

    def injected_sizes(self, name: str) -> list[object]:
        """How long the workspace file was when it went into the prompt. Empty if not recorded."""
        listed = items(self.raw, "systemPromptReport", "injectedWorkspaceFiles")
        return [dig(each, "rawChars") for each in listed if dig(each, "name") == name]


class Store(ABC):
    """One agent's conversations. What is missing reads as empty; what is unreadable raises Problem.

    Safe on any thread. A read can be slow, so code on the event loop uses `fetch` or a thread.
    """

    counts_cancelled_compactions = False
    """Whether `Entry.compactions` also grows when OpenClaw finds nothing to summarise."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def signature(self) -> object:
        """Changes whenever the store does."""

    def transcripts_signature(self) -> object:
        """Equal to an earlier one only if no transcript has changed since."""
        return object()

    @abstractmethod
    def get(self, key: str) -> Entry | None: ...

    async def fetch(self, key: str) -> Entry | None:
        return await asyncio.to_thread(self.get, key)

    @abstractmethod
    def many(self, keys: list[str]) -> Iterable[tuple[str, Entry]]:
        """The entries of those keys, less any that is missing or damaged."""

    @abstractmethod
    def stamps(self) -> dict[str, int]:
        """Every key with its `last_interaction_at`, else its `updated_at`."""

    @abstractmethod
    def clocks(self) -> Sequence[tuple[str, int, int]]:
        """Every key with its start (else its stamp) and its stamp."""

    @abstractmethod
    def recent(self, person: str | None, count: int) -> list[tuple[int, str]]:
        """The latest stamps and their keys, newest first. Only that person's, if the store can tell."""

    @abstractmethod
    def current(self, entry: Entry) -> Pointer: ...

    @abstractmethod
    def endings(self, key: str, entry: Entry, earlier_ids: list[str]) -> list[Ending]:
        """The latest that the store still shows, oldest first. `earlier_ids` are known to be this key's."""

    @abstractmethod
    def events(self, pointer: Pointer, *, newest_first: bool) -> Generator[tuple[int, Event], None, None]:
        """A transcript's message events, each with its position."""

    @abstractmethod
    def branch(self, pointer: Pointer) -> AbstractContextManager[Branch]:
        """All of that session id's live events, cold storage included. Keep it open only briefly."""

    @abstractmethod
    def compaction_events(self, pointer: Pointer) -> list[tuple[int, Event]]:
        """The latest ones, oldest first, each with its time."""

    @abstractmethod
    def deletions(self, key: str) -> list[Ending]:
        """The latest conversations that were deleted, newest first. One that `is_sure` was this key's."""

    def neighbours(self, moment: int) -> list[Pointer]:
        """Transcripts last written around then, which a new session id may have left behind unmarked."""
        return []

    @abstractmethod
    def remove_leftovers(self, names: list[str]) -> None:
        """Remove what the gateway kept of deleted sessions, named by id or archive. The only write."""

    def messages(
        self, pointer: Pointer | None, count: int, *, newest_first: bool = False
    ) -> list[TranscriptMessage]:
        """Up to `count` from one end, in the order read, less tool calls and OpenClaw's own errands."""
        if pointer is None:
            return []
        with closing(self.events(pointer, newest_first=newest_first)) as events:
            return list(islice(filter(None, (message_in(*each) for each in events)), count))

    def is_locked(self, entry: Entry) -> bool:
        """Older releases record no status, but hold a lock beside the transcript during a run."""
        names = filter(None, (entry.file, f"{entry.session_id}.jsonl"))
        return any((self.path.parent / f"{name}.lock").exists() for name in names)

    def is_answering(self, entry: Entry) -> bool:
        """A run is under way, or its reply has yet to reach the platform."""
        return entry.is_running or self.is_locked(entry) or bool(entry.raw.get("pendingFinalDelivery"))

    def _unreadable(self, cause: Text | None = None) -> Problem:
        return Problem(
            t("I cannot read OpenClaw's record of this conversation."),
            cause or t("Its format is not one that I know. Run `openclaw doctor`, or update botcmds."),
            private=t("File: `{path}`", path=self.path),
            finding="store-unreadable",
        )


def entry_from(raw: object) -> Entry | None:
    """None if that is no entry."""
    if not isinstance(raw, dict) or (updated_at := whole_number(raw.get("updatedAt"))) is None:
        return None
    started_at, last_interaction_at, tokens = (
        whole_number(raw.get(name)) for name in ("sessionStartedAt", "lastInteractionAt", "totalTokens")
    )
    has_message = (last_interaction_at or 0) > (started_at or 0)
    return Entry(
        updated_at,
        started_at,
        last_interaction_at,
        session_id=str(raw.get("sessionId") or ""),
        file=PureWindowsPath(str(path)).name if (path := raw.get("sessionFile")) else "",
        revision=_text(raw.get("lifecycleRevision")),
        total_tokens=tokens,
        is_token_count_stale=raw.get("totalTokensFresh") is False,
        context_tokens=whole_number(raw.get("contextTokens")),
        compactions=whole_number(raw.get("compactionCount")) or 0,
        is_running=raw.get("status") == "running",
        run_ended_at=whole_number(raw.get("endedAt")) or 0,
        is_blank=raw.get("systemSent") is False and not tokens and not has_message,
        is_model_locked=raw.get("modelSelectionLocked") is True,
        thinking_level=_text(raw.get("thinkingLevel")),
        parent_key=_text(raw.get("parentSessionKey")),
        creator_id=_text(dig(raw, "createdActor", "id")),
        raw=raw,
    )


def whole_number(value: object) -> int | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return int(value) if 0 <= value < _LAST_MS else None


def _text(value: object) -> str | None:
    return str(value) if value else None
