"""/probe memory with no words: whether the assistant saves a new fact, and recalls one that it has."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from random import SystemRandom

from botcmds.base.i18n import current_language, t
from botcmds.base.reply import Button, Progress, Reply
from botcmds.core.call import Call
from botcmds.core.confirm import ask
from botcmds.features.probe import store
from botcmds.features.probe.launch import launch, leftover_note, must_ask, refusal
from botcmds.features.probe.memory_facts import Fact, choose_facts, question, statement
from botcmds.features.probe.memory_findings import MemoryRun, read_retrieval, read_saving
from botcmds.features.probe.memory_report import memory_report
from botcmds.features.probe.scratch_session import Answer, Scratch, TurnFailed
from botcmds.features.probe.script import made_up_name
from botcmds.features.probe.stand_in import MEMORY_TEST_MARKER, scratch_key, stand_in_for
from botcmds.features.probe.supervision import supervise
from botcmds.openclaw.memory.triggers import can_search
from botcmds.openclaw.memory.trust import is_searchable
from botcmds.openclaw.memory.workspace import Workspace
from botcmds.openclaw.prompt.tokens import estimate_tokens
from botcmds.sessions.describe import format_count
from botcmds.sessions.next_prompt import next_prompt_here

_STATEMENTS = 2
_REQUESTS_A_TURN = 2
_BASE_PROMPT_TOKENS = 6000


async def run_memory_test(call: Call) -> Reply:
    workspace = (await next_prompt_here(call)).memory
    facts = await asyncio.to_thread(_facts, workspace)
    sent = "".join(file.text[part.start : part.stop] for file in workspace.files for part in file.kept)
    turns = _STATEMENTS + len(facts)
    estimate = round(turns * _REQUESTS_A_TURN * (_BASE_PROMPT_TOKENS + estimate_tokens(sent)), -3)
    if refused := await refusal(call, estimate, notes_calls=True):
        return refused
    lines = [
        t("I tell the assistant two made-up facts, then ask about its real notes. No file will change."),
        t("Up to {turns} turns: about {tokens} tokens", turns=turns, tokens=format_count(estimate)),
    ]
    # The command counts as a look, for its form with words, so nothing has waited for the database yet.
    await call.context.db.unlocked()
    if must_ask(call, estimate):
        return ask(call, [t("🔬 Shall I test long-term memory?"), *lines])

    def so_far(done: int) -> Reply:
        headline = t("🔬 Probing: {done} of {total} replies", done=done, total=turns)
        return Reply([headline, *lines], buttons=[Button(t("Stop"), "/probe stop")], progress=(done, turns))

    async def work(show: Progress, number: int, _tokens_left: int | None) -> Reply:
        context, test = call.context, _MemoryTest(call, workspace, facts, lambda done: show(so_far(done)))
        _, is_clean = await supervise(context, test.converse, lambda: store.is_stop_asked(context.db, number))
        await context.db.unlocked(60)
        # Its result quotes the owner's notes, so it is not kept.
        store.forget(context.db, number)
        await show(Reply([t("🔬 The probe has ended; its report follows")], progress=(turns, turns)))
        reply = memory_report(call, test.run, test.stand_in.model_key)
        return reply if is_clean else replace(reply, lines=[*reply.lines, leftover_note()])

    return launch(call, estimate, so_far(0), work)


def _facts(workspace: Workspace) -> list[Fact]:
    # The search package loads NumPy, which no other command should wait for.
    from botcmds.sessions.search.lines import daily_notes

    return choose_facts(workspace, daily_notes(workspace.memory.path.parent))


class _MemoryTest:
    """Each message goes to a scratch session of its own, so that none can help another."""

    def __init__(
        self, call: Call, workspace: Workspace, facts: list[Fact], on_turn: Callable[[int], Awaitable[None]]
    ) -> None:
        view, agent = call.view, call.conversation.agent
        self.stand_in = stand_in_for(view, call.conversation)
        is_search_on = can_search(view, agent) and (bool(workspace.plugin) or is_searchable(view, agent))
        self.run = MemoryRun(workspace, is_search_on)
        self._context, self._facts, self._on_turn = call.context, facts, on_turn

    async def converse(self, sessions: list[Scratch]) -> None:
        run, language = self.run, current_language()
        known = "\n".join(file.text for file in run.workspace.files)
        try:
            for was_asked in (False, True):
                name = made_up_name(language, SystemRandom(), known)
                answer = await self._say(sessions, statement(language, name, asks_to_remember=was_asked))
                saving = await asyncio.to_thread(
                    read_saving, answer, name, run.workspace, was_asked=was_asked
                )
                run.savings.append(saving)
            for fact in self._facts:
                answer = await self._say(sessions, question(language, fact))
                run.retrievals.append(await asyncio.to_thread(read_retrieval, answer, fact))
            run.is_finished = True
        except TurnFailed as failure:
            run.error = failure.kind

    async def _say(self, sessions: list[Scratch], message: str) -> Answer:
        key = scratch_key(self.stand_in.view, self.stand_in.conversation, 1, MEMORY_TEST_MARKER)
        sessions.append(Scratch(self._context, self.stand_in, key))
        await sessions[-1].open()
        answer = await sessions[-1].ask(message)
        self.run.tokens += answer.tokens
        await self._on_turn(len(sessions))
        return answer
