"""Running a plan: one arm as the chat is, and a second without memory if that could tell more."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from itertools import takewhile

from botcmds.core.context import Context
from botcmds.features.probe.bleed import bleed, marks_of
from botcmds.features.probe.diagnosis import could_be_memory
from botcmds.features.probe.judge import has_code, holds_opening, judge, judge_code, masked
from botcmds.features.probe.plan import Plan
from botcmds.features.probe.results import Arm, Cause, Turn
from botcmds.features.probe.scratch_session import Answer, Scratch, TurnFailed
from botcmds.features.probe.supervision import supervise


class Runner:
    """Fills in `plan.run`. Unless `is_private`, it keeps none of the model's own words."""

    def __init__(
        self, context: Context, plan: Plan, on_turn: Callable[[], Awaitable[None]], *, is_private: bool
    ) -> None:
        self._context, self._plan, self._on_turn, self._is_private = context, plan, on_turn, is_private
        self._run, self._script = plan.run, plan.run.script
        self._replies: list[list[str]] = []

    async def run(self, should_stop: Callable[[], bool]) -> bool:
        """Needs the probe lock. Returns whether the scratch sessions are gone."""
        self._run.was_stopped, is_clean = await supervise(self._context, self._run_arms, should_stop)
        await asyncio.to_thread(self._flag_memory)
        return is_clean

    async def _run_arms(self, sessions: list[Scratch]) -> None:
        plan, run, first = self._plan, self._run, self._run.arms[0]
        sessions.append(Scratch(self._context, plan.stand_in, plan.keys[0]))
        await self._run_arm(first, sessions[0], self._questions(first))
        await asyncio.to_thread(self._flag_memory)
        answered = [turn for turn in first.turns if not turn.error]
        suspect = max((turn.number for turn in answered if turn.bleed), default=0)
        replayed = answered if could_be_memory(run) else answered[:suspect]
        if replayed and len(plan.keys) > 1:
            second, only_files = Arm(False), plan.workspace.without_memory
            run.arms.append(second)
            run.handed_back = list(plan.workspace.others)
            sessions.append(Scratch(self._context, plan.stand_in, plan.keys[1], only_files=only_files))
            turns = (Turn(turn.number, turn.question, asks_code=turn.asks_code) for turn in replayed)
            await self._run_arm(second, sessions[1], takewhile(lambda _: not second.stable_miss, turns))

    def _questions(self, arm: Arm) -> Iterator[Turn]:
        script = self._script
        for number in range(1, script.turns + 1):
            # After a stable failure only the code word is left to learn, unless nothing was ever adopted.
            if arm.stable_miss == 1 or (arm.stable_miss and not script.code):
                return
            if script.code and (number == script.turns or arm.stable_miss):
                yield Turn(number, script.code_question, asks_code=True)
                return
            yield Turn(number, script.question(number))

    async def _run_arm(self, arm: Arm, session: Scratch, turns: Iterator[Turn]) -> None:
        self._replies.append([])
        for turn in turns:
            try:
                if turn.number == 1:
                    await session.open()
                if turn.number == self._script.compact_before:
                    await session.compact()
                answer = await session.ask(self._script.padded(turn.number, turn.question))
            except TurnFailed as failure:
                turn.error, turn.quote = failure.kind, failure.detail if self._is_private else ""
                arm.turns.append(turn)
                return
            self._replies[-1].append(answer.text)
            # The judge's libraries take a moment to load, which no other chat should wait for.
            has_echoed = await asyncio.to_thread(self._judge, turn, answer)
            arm.echoed_code |= has_echoed
            self._record(arm, turn, answer)
            await self._on_turn()
        arm.is_finished = True

    def _judge(self, turn: Turn, answer: Answer) -> bool:
        """Fills in `turn`, and returns whether the reply repeated the code word unasked."""
        script = self._script
        judgement = (judge_code if turn.asks_code else judge)(script, answer.text)
        turn.faults, turn.is_unclear = list(judgement.faults), judgement.is_unclear
        turn.quote = judgement.quote if self._is_private else masked(script, judgement.quote)
        turn.opening = self._whereabouts(turn.number, answer)
        return turn.number > 1 and not turn.asks_code and has_code(script, answer.text)

    def _record(self, arm: Arm, turn: Turn, answer: Answer) -> None:
        arm.turns.append(turn)
        arm.tokens += answer.tokens
        arm.models = list(dict.fromkeys([*arm.models, answer.model]))
        if answer.files is not None:
            arm.files = {**answer.files, **(arm.files or {})}

    def _whereabouts(self, number: int, answer: Answer) -> str:
        """Where the opening was for this turn: by the gateway's word and, failing that, by the config."""
        limit = self._run.limit
        if answer.was_reset:
            return Cause.RESET
        if answer.summary and not holds_opening(self._script, answer.summary):
            return Cause.COMPACTION
        if answer.earlier_messages is None and limit and number >= limit.first_turn_leaves_at:
            return Cause.HISTORY
        if answer.summary:
            return "summary"
        is_short = answer.earlier_messages is not None and answer.earlier_messages < 2 * (number - 1)
        return Cause.HISTORY if is_short else "present"

    def _flag_memory(self) -> None:
        arm = self._run.arms[0]
        if not (arm.memory and self._replies):
            return
        replies, *others = self._replies
        said = [turn.question for turn in arm.turns] + [reply for other in others for reply in other]
        innocent = "\n".join([*said, self._plan.workspace.without_memory])
        marks = marks_of(self._plan.workspace.memory)
        for turn, reply in zip(arm.turns, replies, strict=False):
            found = bleed(marks, reply, innocent)
            turn.bleed = found if self._is_private or not found else "…"
