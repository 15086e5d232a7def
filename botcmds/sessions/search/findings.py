"""Searching all that an asker may read, and telling of each hit whether the assistant sees it."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING

from botcmds.base.i18n import t
from botcmds.base.reply import Problem, Progress, Reply
from botcmds.base.spelling import fold
from botcmds.base.times import moment_of
from botcmds.core.call import Call
from botcmds.core.context import Pinned
from botcmds.sessions.next_prompt import Cause, NextPrompt, Reach, Sight, WorkspaceFile, next_prompt_here
from botcmds.sessions.search.past import Past, open_past
from botcmds.sessions.search.rights import reader_of
from botcmds.sessions.search.said import Hit, Line, Said
from botcmds.sessions.turns import only_person_at

if TYPE_CHECKING:
    from botcmds.sessions.search.lines import Lines

PATIENCE_SECONDS = 2.0
"""How long a search may take before it shows its progress."""


class Apart(StrEnum):
    """For what is no message of this chat, why it is not seen. The values are ids of `/session why`."""

    OTHER_CHAT = "different-conversation"
    CUT = "memory-cut"
    NOT_LOADED = "memory-not-loaded"


@dataclass(frozen=True)
class Finding:
    hit: Hit
    seen: bool | None
    cause: Cause | Apart | None = None
    sight: Sight | None = None
    """For a message of this chat."""
    file: WorkspaceFile | None = None
    """For a line of a file that OpenClaw loads by itself, as it does not the daily notes."""


class Searcher:
    """One command's searches. Its methods are for a thread."""

    def __init__(self, call: Call, past: Past, prompt: NextPrompt, pins: Sequence[Pinned]) -> None:
        self.call, self.past, self.prompt, self._pins = call, past, prompt, pins

    @cached_property
    def has_company(self) -> bool:
        """Whether other people talk in the asker's DM conversation."""
        call = self.call
        conversation = call.conversation
        alone = conversation.is_shared and only_person_at(
            call.context.settings, call.view, conversation.key, [call.chat]
        )
        return conversation.is_shared and not alone

    def written(self) -> list["Lines"]:
        """The pins and, in the owner's DM, the workspace's files and daily notes."""
        from botcmds.sessions.search.lines import daily_notes, lines_of_files, lines_of_pins

        # A pin that only the file brings is found as a line of the file.
        pins = (
            pin for pin in self._pins if not (pin.is_in_file and self.call.is_private) or self._is_added(pin)
        )
        found = [lines_of_pins(tuple(Line(pin.text, self._start_of(pin.day), pin=pin) for pin in pins))]
        if self.call.is_private:
            files = self.prompt.memory.files
            found.append(lines_of_files([file.path for file in reversed(files)]))
            found.append(lines_of_files(daily_notes(files[-1].path.parent)))
        return found

    def search(self, typed: str, count: int, *, said: bool = True, written: bool = True) -> list[Finding]:
        """Best first. Of those that say the same in the same place, one stays: one that is seen, if any."""
        hits = self.past.search(typed, self.call.now, 2 * count, self.written() if written else (), said=said)
        best: dict[object, Finding] = {}
        for finding in map(self._judge, hits):
            found = finding.hit.found
            if isinstance(found, Line) and found.path and any(self._holds(found, pin) for pin in self._pins):
                continue
            same = (found.key, found.text) if isinstance(found, Said) else (found.path, found.text)
            if same not in best or (finding.seen and not best[same].seen):
                best[same] = finding
        return list(best.values())[:count]

    def text_of(self, ref: str) -> str | None:
        found = self.past.find(ref) or next(
            (line for each in self.written() for line in each.lines if line.ref == ref), None
        )
        return found.text if found else None

    def _judge(self, hit: Hit) -> Finding:
        found, prompt = hit.found, self.prompt
        if isinstance(found, Said):
            if found.key == self.call.conversation.key:
                sight = prompt.sight_of(found.message, found.pointer, is_live=True)
                cause = Cause.of_reset(found.ended_by) if sight.cause is Cause.RESET_UNKNOWN else sight.cause
                return Finding(hit, sight.seen, cause if sight.seen is False else None, sight)
            is_restored = prompt.additions.restores(found.message.text)
            return Finding(hit, is_restored, None if is_restored else Apart.OTHER_CHAT)
        if pin := found.pin:
            memory = prompt.memory.memory
            if self._is_added(pin):
                return Finding(hit, True)
            if pin.is_in_file and (start := memory.text.find(f"[{pin.label},")) >= 0:
                return _in_file(hit, memory, start)
            return Finding(hit, False, Apart.OTHER_CHAT if pin.group else None)
        if file := next((file for file in prompt.memory.files if file.path == found.path), None):
            return _in_file(hit, file, found.start)
        return Finding(hit, False, Apart.NOT_LOADED)

    def _is_added(self, pin: Pinned) -> bool:
        return f"\n- [{pin.label}," in self.prompt.additions.pins

    def _holds(self, line: Line, pin: Pinned) -> bool:
        """Whether that is the file's copy of a pin that is found by itself."""
        return (
            line.text.startswith(f"- [{pin.label},")
            and fold(pin.text) in fold(line.text)
            and self._is_added(pin)
        )

    def _start_of(self, day: str) -> int:
        try:
            return moment_of(datetime.combine(date.fromisoformat(day), time(), self.call.view.user_zone))
        except ValueError:  # Anyone can edit a pin's day in the file.
            return 0


def _in_file(hit: Hit, file: WorkspaceFile, start: int) -> Finding:
    seen = file.sees(start, start + len(hit.found.text))
    cause = Apart.CUT if file.reach is Reach.CUT else Apart.NOT_LOADED
    return Finding(hit, seen, cause if seen is False else None, file=file)


async def answer_by_searching(call: Call, answer: Callable[[Searcher], Reply]) -> Reply:
    """`answer` runs in a thread. If a long history has first to be read, the reply shows the progress."""
    past = Past(await reader_of(call), call.view.user_zone)

    async def work() -> Reply | Problem:
        try:
            await past.read(call.context, call.view, call.conversation, everywhere=True)
            return await asyncio.to_thread(answer, await _searcher(call, past))
        except Problem as problem:
            return problem

    def progress() -> Reply:
        count = t("Messages read so far: {count}", count=f"{past.count:,}")
        return Reply([t("🔎 Reading the history. The next search will be quick."), count], personal=True)

    def result() -> Reply:
        if isinstance(outcome := task.result(), Problem):
            raise outcome
        return outcome

    async def follow(report: Progress) -> Reply:
        while not (await asyncio.wait([task], timeout=1))[0]:
            await report(progress())
        return result()

    task = call.context.scheduler.spawn(work())
    await asyncio.wait([task], timeout=PATIENCE_SECONDS)
    return result() if task.done() else replace(progress(), then=follow)


async def answer_from_writing(call: Call, answer: Callable[[Searcher], Reply | None]) -> Reply | None:
    """With only the pins and files to search, so that no history has to be read."""
    past = Past(await reader_of(call), call.view.user_zone)
    return await asyncio.to_thread(answer, await _searcher(call, past))


async def text_found(call: Call, ref: str) -> str:
    """The words behind a button's ref, if whoever pressed it may read them here. Raises Problem."""
    past = await open_past(call.context, call.view, call.conversation, await reader_of(call), everywhere=True)
    if text := await asyncio.to_thread((await _searcher(call, past)).text_of, ref):
        return text
    raise Problem(
        t("I cannot find that message here: it is gone, or it is not for this chat."),
        t("Look for it again with `/recall`."),
        finding="hit-not-found",
    )


async def _searcher(call: Call, past: Past) -> Searcher:
    return Searcher(call, past, await next_prompt_here(call), call.context.pins(call))
