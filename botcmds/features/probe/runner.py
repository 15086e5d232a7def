"""Running a plan: the arms side by side, until they end or someone says stop."""

import asyncio
from collections.abc import Awaitable, Callable

from botcmds.core.context import Context
from botcmds.features.probe.bleed import bleed, marks_of
from botcmds.features.probe.cleanup import delete_session, noted_sessions
from botcmds.features.probe.judge import has_code, holds_opening, judge, judge_code, masked
from botcmds.features.probe.plan import Plan
from botcmds.features.probe.results import Arm, Cause, Turn
from botcmds.features.probe.scratch_session import Answer, Scratch, TurnFailed

_STOP_CHECK_SECONDS = 0.25


class Runner:
    """Fills in `plan.run`. Unless `is_private`, it keeps none of the model's own words."""

    def __init__(
        self, context: Context, plan: Plan, on_turn: Callable[[], Awaitable[None]], *, is_private: bool
    ) -> None:
        self._context, self._plan, self._on_turn, self._is_private = context, plan, on_turn, is_private
        self._run, self._script = plan.run, plan.run.script
        self._replies: list[list[str]] = [[] for _ in plan.keys]

    async def run(self, should_stop: Callable[[], bool]) -> bool:
        """Needs the probe lock. Returns whether the scratch sessions are gone."""
        for key in noted_sessions(self._context):
            await delete_session(self._context, key)
        sessions = [
            Scratch(self._context, self._plan, key, drops_memory=index > 0)
            for index, key in enumerate(self._plan.keys)
        ]
        arms = zip(self._run.arms, sessions, self._replies, strict=True)
        tasks = [asyncio.create_task(self._run_arm(*each)) for each in arms]
        try:
            while not all(task.done() for task in tasks) and not self._run.was_stopped:
                done, pending = await asyncio.wait(tasks, timeout=_STOP_CHECK_SECONDS)
                for task in done:
                    task.result()
                self._run.was_stopped = bool(pending) and should_stop()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            closed = await asyncio.gather(*(session.close() for session in sessions))
        await asyncio.to_thread(self._flag_memory)
        return all(closed)

    async def _run_arm(self, arm: Arm, session: Scratch, replies: list[str]) -> None:
        script = self._script
        for number in range(1, script.turns + 1):
            is_last = number == script.turns or arm.stable_miss is not None
            # After a stable failure only the code word is left to learn, unless nothing was ever adopted.
            if arm.stable_miss == 1 or (arm.stable_miss and not script.code):
                break
            asks_code = is_last and bool(script.code)
            question = script.code_question if asks_code else script.question(number)
            turn = Turn(number, question, asks_code=asks_code)
            try:
                if number == 1:
                    await session.open()
                answer = await session.ask(script.padded(number, question))
            except TurnFailed as failure:
                turn.error, turn.quote = failure.kind, failure.detail if self._is_private else ""
                arm.turns.append(turn)
                return
            replies.append(answer.text)
            self._record(arm, turn, answer)
            await self._on_turn()
            if is_last:
                break
        arm.is_finished = True

    def _record(self, arm: Arm, turn: Turn, answer: Answer) -> None:
        script = self._script
        judgement = (judge_code if turn.asks_code else judge)(script, answer.text)
        turn.faults = list(judgement.faults)
        turn.quote = judgement.quote if self._is_private else masked(script, judgement.quote)
        turn.opening = self._whereabouts(turn.number, answer)
        arm.turns.append(turn)
        arm.tokens += answer.tokens
        arm.models = list(dict.fromkeys([*arm.models, answer.model]))
        if answer.files is not None:
            arm.files = {**answer.files, **(arm.files or {})}
        arm.echoed_code |= turn.number > 1 and not turn.asks_code and has_code(script, answer.text)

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
        arm, (replies, *others) = self._run.arms[0], self._replies
        if not arm.memory:
            return
        said = [turn.question for turn in arm.turns] + [reply for other in others for reply in other]
        innocent = "\n".join([*said, self._plan.workspace.without_memory])
        marks = marks_of(self._plan.workspace.memory)
        for turn, reply in zip(arm.turns, replies, strict=False):
            found = bleed(marks, reply, innocent)
            turn.bleed = found if self._is_private or not found else "…"
