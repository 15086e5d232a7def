"""One chat's index, as one reader may see it."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from botcmds.sessions.reset_records import Reset, ResetCause, reported_cause
from botcmds.sessions.search.corpus import Numbers
from botcmds.sessions.search.index import ChatIndex, Part
from botcmds.sessions.search.rights import Reader
from botcmds.sessions.search.said import Said


class ChatPast:
    """Hold the index's lock from making it until its last use."""

    def __init__(
        self, index: ChatIndex, key: str, agent: str, resets: Sequence[Reset], reader: Reader
    ) -> None:
        self.index, self.key, self._agent = index, key, agent
        self.name = chat_name(key)
        self._causes = _causes(index.parts, resets)
        member = Reader(reader.chat, reader.ids)
        # A reset is known by its place among the parts, or only by its time.
        self._open_from = max(
            (n + 1 for n, c in enumerate(self._causes) if c and not member.passes(c)), default=0
        )
        self._open_since = max((reset.at for reset in resets if not member.passes(reset.cause)), default=0)
        parts = np.array([part.is_sure for part in index.parts], bool)
        speakers = np.array([reader.reads_words_of(speaker, key) for speaker in index.speakers], bool)
        self.allowed: Numbers = index.live()
        for chosen, column in ((parts, "part"), (speakers, "speaker")):
            if not chosen.all():
                self.allowed &= chosen[index.column(column)]
        if not reader.passes(ResetCause.NEW):
            self.allowed &= ~self._is_closed(slice(None))

    def said(self, number: int) -> Said:
        index = self.index
        part = int(index.column("part")[number])
        return Said(
            ref=f"{self.name}{index.column('digest')[number]:012x}",
            key=self.key,
            agent=self._agent,
            message=index.message(number),
            pointer=index.parts[part].pointer,
            ended_by=next(filter(None, self._causes[part:]), None),
            is_behind_deliberate_reset=bool(self._is_closed(number)),
        )

    def number_of(self, ref: str) -> int | None:
        numbers = np.flatnonzero(
            (self.index.column("digest") == int(ref[len(self.name) :], 16)) & self.allowed
        )
        return int(numbers[-1]) if len(numbers) else None

    def conversation_of(self, part: int) -> Numbers:
        """The numbers of the readable messages in the conversation that this part belongs to."""
        endings = [number for number, cause in enumerate(self._causes) if cause]
        first = max((each + 1 for each in endings if each < part), default=0)
        last = min((each for each in endings if each >= part), default=len(self._causes))
        parts = self.index.column("part")
        return np.flatnonzero(self.allowed & (parts >= first) & (parts <= last))

    def _is_closed(self, which: int | slice) -> Numbers:
        parts, at = self.index.column("part")[which], self.index.corpus.column("at")[which]
        # What is in the latest part is still going on, whatever the clocks say.
        is_closed: Numbers = (parts < self._open_from) | (
            (at < self._open_since) & (parts < len(self._causes) - 1)
        )
        return is_closed


def chat_name(key: str) -> str:
    """How a ref begins."""
    return blake2b(key.encode(errors="replace"), digest_size=4).hexdigest()


def _causes(parts: list[Part], resets: Sequence[Reset]) -> list[ResetCause | None]:
    """For each part, the reset that ended it."""
    recorded = {
        (reset.pointer.session_id, reset.pointer.end): reset.cause for reset in resets if reset.pointer
    }
    causes: list[ResetCause | None] = []
    for part in parts[:-1]:
        cause = recorded.get((part.pointer.session_id, part.pointer.end))
        causes.append(
            cause or (None if part.is_continued and not part.reason else reported_cause(part.reason)[0])
        )
    return [*causes, None] if parts else []
