"""A chat's whole past, as far as one reader may see it."""

import asyncio
import re
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import tzinfo
from functools import lru_cache
from importlib import import_module
from itertools import islice
from typing import TYPE_CHECKING

from botcmds.base.reply import Problem
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation
from botcmds.openclaw.stores.base import Store
from botcmds.openclaw.stores.transcripts import Ending
from botcmds.openclaw.stores.whole import Library, Transcript, library_of
from botcmds.openclaw.view import View
from botcmds.sessions.reset_log import resets_of
from botcmds.sessions.reset_records import KEPT_PER_KEY, Reset, recorded
from botcmds.sessions.search import indexes
from botcmds.sessions.search.rights import Reader, require_own_conversation
from botcmds.sessions.search.said import REF_LENGTH, Hit, Said

if TYPE_CHECKING:
    from botcmds.sessions.search.chat_past import ChatPast
    from botcmds.sessions.search.lines import Lines

MOST_OTHER_CHATS = 200
CLOSE_FIT = 0.6
_LEAST_FIT = 0.3
_FEW_WORDS = 3
_LOOKED_AT = 100
_TERSE = 8
"""Fewer terms, as in "OK, noted", are not worth a place beside a hit."""
_OWN_SEARCH = re.compile(r"(?:@\S+ )?/(?:recall|probe memory)\b")
"""In a group, the assistant may be sent a command that was meant for a companion."""
_REF = re.compile(f"[0-9a-f]{{{REF_LENGTH}}}")


@dataclass(frozen=True)
class _Chat:
    key: str
    agent: str
    library: Library
    resets: Sequence[Reset]


class Past:
    """From `open_past`. Its methods take a few ms, and may wait for another reader: call them in a thread."""

    def __init__(self, reader: Reader, zone: tzinfo) -> None:
        self.reader = reader
        self.is_partial = False
        """Some of it was left out: it is over the memory cap, or another chat could not be read."""
        self._zone = zone
        self._chats: list[tuple[_Chat, indexes.Held]] = []

    @property
    def count(self) -> int:
        """Of the messages read so far, readable or not. Safe on any thread."""
        return sum(len(held.index.corpus) for _, held in self._chats)

    def search(
        self, typed: str, now: int, count: int, also: Sequence["Lines"] = (), *, said: bool = True
    ) -> list[Hit]:
        """Best first. A message that was repeated word for word counts once, as its latest."""
        from botcmds.sessions.search.query import literal_query, read_query
        from botcmds.sessions.search.ranking import rank

        query = read_query(typed, now, self._zone)
        if not (query.words or query.periods):
            query = literal_query(typed)
        hits: dict[object, Hit] = {}
        with self._reading() as chats:
            sources = [(each.corpus, each.allowed) for each in also]
            sources += [(chat.index.corpus, chat.allowed) for chat in chats if said]
            ranked = rank(query, sources, max(count, _LOOKED_AT))
            is_short = sum(word.is_needed for word in query.words) <= _FEW_WORDS
            is_settled = any(each.has_all or (is_short and each.fit >= CLOSE_FIT) for each in ranked[:count])
            for score, source, number, fit, has_all, is_bystander in ranked:
                is_terse = sources[source][0].column("length")[number] < _TERSE
                if (is_bystander and (is_settled or is_terse)) or (
                    score < ranked[0].score / 5 and not has_all
                ):
                    continue
                if source < len(also):
                    hits[source, number] = Hit(also[source].lines[number], fit, has_all)
                elif not _OWN_SEARCH.match((found := chats[source - len(also)].said(number)).text):
                    known = hits.setdefault((found.key, found.text), Hit(found, fit, has_all)).found
                    if (
                        isinstance(known, Said)
                        and (known.message.at or 0) < (found.message.at or 0)
                        and not query.periods
                    ):
                        hits[found.key, found.text] = Hit(found, fit, has_all)
                if len(hits) == count:
                    break
        return list(hits.values())

    def fitting(self, text: str, now: int, count: int, is_lost: Callable[[Said], bool]) -> list[Said]:
        """The lost messages that bear on what was just said, best first. None if nothing really fits."""
        from botcmds.sessions.search.query import read_query
        from botcmds.sessions.search.ranking import rank

        query = read_query(text, now, self._zone)
        found: dict[str, Said] = {}
        best_fit = 0.0
        with self._reading() as chats:
            own = chats[0]
            if own.allowed[-1:].any() and own.said(len(own.allowed) - 1).message.is_user:
                own.allowed[-1] = False  # It is what was just said, which fits itself.
            ranked = rank(query, [(chat.index.corpus, chat.allowed) for chat in chats], _LOOKED_AT)
            for each in ranked:
                if len(found) == count or each.score < ranked[0].score / 4:
                    break
                if is_lost(said := chats[each.source].said(each.number)):
                    found.setdefault(said.message.text, said)
                    best_fit = max(best_fit, each.fit)
        return list(found.values()) if best_fit >= _LEAST_FIT else []

    def find(self, ref: str) -> Said | None:
        """None if it is gone, or not for this reader."""
        return next(iter(self.around(ref, 0, 0)), None)

    def around(self, ref: str, before: int, after: int) -> list[Said]:
        """That message with its neighbours in its conversation, in order. Empty where `find` gives None."""
        with self._reading() as chats:
            for chat in chats:
                if (
                    _REF.fullmatch(ref)
                    and ref.startswith(chat.name)
                    and (number := chat.number_of(ref)) is not None
                ):
                    numbers = chat.conversation_of(chat.index.column("part")[number])
                    place = int(numbers.searchsorted(number))
                    return [
                        chat.said(each)
                        for each in numbers[max(place - before, 0) : place + after + 1].tolist()
                    ]
        return []

    def current(self, which: slice) -> list[Said]:
        """Some messages of this chat's current conversation: `slice(4)` gives its opening."""
        with self._reading() as (chat, *_):
            return [
                chat.said(each) for each in chat.conversation_of(len(chat.index.parts) - 1)[which].tolist()
            ]

    @contextmanager
    def _reading(self) -> Iterator[list["ChatPast"]]:
        from botcmds.sessions.search.chat_past import ChatPast

        # The reader's own chat stays first, even while it is empty.
        chats = [
            (chat, held.index) for n, (chat, held) in enumerate(self._chats) if held.transcripts or not n
        ]
        with ExitStack() as locks:
            for index in sorted((index for _, index in chats), key=id):
                locks.enter_context(index.lock)
            yield [ChatPast(index, chat.key, chat.agent, chat.resets, self.reader) for chat, index in chats]

    async def read(
        self, context: Context, view: View, conversation: Conversation, *, everywhere: bool
    ) -> None:
        """Update the indexes, a page at a time. If cancelled, the next reader goes on from there."""
        require_own_conversation(conversation)
        resets = await resets_of(context, view, conversation, KEPT_PER_KEY)
        await self._add([_Chat(conversation.key, conversation.agent, library_of(conversation.store), resets)])
        for agent in view.agents() if everywhere and self.reader.reads_other_chats else ():
            try:
                library, keys = await asyncio.to_thread(self._other_chats, view, agent)
                known = {(chat.library, chat.key) for chat, _ in self._chats}
                keys = [key for key in keys if (library, key) not in known]
                self.is_partial |= len(keys) > MOST_OTHER_CHATS
                await self._add(
                    [_Chat(k, agent, library, _resets(context, k)) for k in keys[:MOST_OTHER_CHATS]]
                )
            except Problem:
                self.is_partial = True

    def _other_chats(self, view: View, agent: str) -> tuple[Library, list[str]]:
        store = view.store(agent)
        latest = _latest_first(store, store.signature())
        theirs = (key for key in latest if self.reader.is_their_other_chat(view, key))
        return library_of(store), list(islice(theirs, MOST_OTHER_CHATS + 2))

    async def _add(self, chats: list[_Chat]) -> None:
        """They are of one library."""
        if not chats:
            return
        endings = {c.key: [Ending(r.at, r.pointer, is_sure=r.is_sure) for r in c.resets] for c in chats}
        listed_at = time.monotonic()
        listed = await asyncio.to_thread(_list, chats[0].library, endings)
        room = indexes.MOST_BYTES - sum(held.index.size for _, held in self._chats)
        for chat in chats:
            held = indexes.hold(chat.library, chat.key, listed.get(chat.key, []), listed_at)
            self._chats.append((chat, held))
            while not held.index.is_up_to(held.transcripts):
                await asyncio.to_thread(indexes.advance, chat.library, held, indexes.MOST_BYTES)
                if is_too_much := held.index.size > room and len(self._chats) > 1:
                    self._chats.pop()
                indexes.make_room([each for _, each in self._chats])
                if is_too_much:
                    self.is_partial = True
                    return
            self.is_partial |= held.index.first_kept > 0
            room -= held.index.size


async def open_past(
    context: Context, view: View, conversation: Conversation, reader: Reader, *, everywhere: bool = False
) -> Past:
    """`everywhere` adds the reader's other chats, if they may read any. Raises Problem.

    The first time takes seconds for a long chat. Later it reads only what is new.
    """
    past = Past(reader, view.user_zone)
    await past.read(context, view, conversation, everywhere=everywhere)
    return past


def _list(library: Library, endings: Mapping[str, Sequence[Ending]]) -> dict[str, list[Transcript]]:
    import_module("botcmds.sessions.search.index")  # Its libraries take too long to load on the event loop.
    return library.transcripts(endings)


@lru_cache(maxsize=4)
def _latest_first(store: Store, as_of: object) -> list[str]:
    stamps = store.stamps()
    return sorted(stamps, key=stamps.__getitem__, reverse=True)


def _resets(context: Context, key: str) -> list[Reset]:
    with suppress(sqlite3.Error):
        return recorded(context.db, key, KEPT_PER_KEY)
    return []
