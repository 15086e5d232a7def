"""/probe: the turn at which the assistant forgets, and the layer to blame."""

import asyncio
from dataclasses import replace
from random import SystemRandom

from botcmds.base.chat import Role
from botcmds.base.i18n import current_language, t
from botcmds.base.reply import Problem, Progress, Reply
from botcmds.base.text import Text
from botcmds.core.call import Call
from botcmds.core.confirm import ask
from botcmds.features.probe import store
from botcmds.features.probe.arguments import DEFAULT_TURNS, Options
from botcmds.features.probe.diagnosis import Verdict, diagnose
from botcmds.features.probe.launch import launch, leftover_note, must_ask, refusal
from botcmds.features.probe.memory_check import run_memory_test
from botcmds.features.probe.memory_trace import follow_fact, read_words
from botcmds.features.probe.plan import Plan, make_plan, read_workspace
from botcmds.features.probe.prediction import Prediction, predict
from botcmds.features.probe.replies import describe_checks
from botcmds.features.probe.report import comparison, ended, progress, report
from botcmds.features.probe.results import Cause, Run
from botcmds.features.probe.runner import Runner
from botcmds.features.probe.script import Script, built_in
from botcmds.sessions.advice import Advice, raise_history_limit, reset_later
from botcmds.sessions.describe import format_count

_DEFAULT_TOKENS = 50_000
_FEWEST_DEFAULT_TURNS = 6


async def run(call: Call, options: Options, language: str = "") -> Reply:
    chosen_turns, pad, word, opening, questions, compact_before = options
    turns = chosen_turns or DEFAULT_TURNS
    if opening or questions:
        await call.require(Role.OWNER)
    if compact_before and not call.view.traits.compacts_on_request:
        raise Problem(
            t("This OpenClaw release cannot be asked for a summary."),
            t("Fill the model's window instead, which costs more: `/probe pad:20000`"),
        )
    workspace = await asyncio.to_thread(read_workspace, call.view, call.conversation)
    script = Script(language or current_language(), turns, pad, opening, word)
    if not opening:
        script = built_in(script.language, turns, pad, SystemRandom(), workspace.text + " ".join(questions))
    script = replace(script, questions=questions, compact_before=compact_before)
    plan = await asyncio.to_thread(make_plan, call.view, call.conversation, workspace, script, call.now)
    # Large workspace files make every turn dearer, so the default probe is shorter there.
    while (
        not chosen_turns and script.turns > _FEWEST_DEFAULT_TURNS and plan.estimate_tokens() > _DEFAULT_TOKENS
    ):
        script = replace(script, turns=script.turns - 1)
        plan = await asyncio.to_thread(make_plan, call.view, call.conversation, workspace, script, call.now)
    prediction = await predict(call, script)
    if refused := await refusal(call, plan.estimate_tokens()):
        return replace(
            refused, lines=[*refused.lines, *prediction.lines], data=refused.data | prediction.data
        )
    if must_ask(call, plan.estimate_tokens()):
        asked = ask(
            call,
            [
                *prediction.lines,
                t("🔬 Shall I test it in a separate conversation?"),
                describe_checks(script),
                *_estimate(plan),
            ],
        )
        buttons = [*asked.buttons, *filter(None, [prediction.offer])]
        return replace(asked, buttons=buttons, data=asked.data | prediction.data)
    return _start(call, plan, prediction)


async def again(call: Call) -> Reply:
    """The same test under today's settings, with a new made-up name."""
    script = _last_run(call)[1].script
    word, opening = ("", "") if script.code else (script.word, script.opening)
    options = Options(script.turns, script.pad, word, opening, script.questions, script.compact_before)
    return await run(call, options, script.language)


async def stop(call: Call) -> Reply:
    row = store.running(call.context.db)
    is_here = row and (row["channel"], row["chat"]) == (call.chat.channel, call.chat.id)
    if row is None or not (is_here or call.is_owner):
        raise Problem(t("No probe is running here."))
    store.ask_to_stop(call.context.db, row["id"])
    return Reply([t("⏹️ Stopping the probe. What it has found so far will follow.")], change="stopped a probe")


async def last(call: Call) -> Reply:
    number, found = _last_run(call)
    reply = _report(call, found, number, await predict(call, found.script))
    return replace(reply, lines=[*reply.lines, t("Run {when}", when=call.when(found.started_at))], ok=True)


async def compare(call: Call) -> Reply:
    runs = store.latest(call.context.db, call.chat)
    if len(runs) < 2:
        raise Problem(
            t("That takes two probes in this chat: run `/probe`, change one setting, run it again.")
        )
    return comparison(runs[1][1], runs[0][1])


async def memory(call: Call) -> Reply:
    if not call.is_private:
        raise Problem(t("That reads your private memory, so ask me in a DM."), finding="needs-dm")
    return await (follow_fact(call, read_words(call)) if call.arguments.strip() else run_memory_test(call))


def _last_run(call: Call) -> tuple[int, Run]:
    if not (runs := store.latest(call.context.db, call.chat)):
        raise Problem(t("No probe has finished in this chat yet. Start one with `/probe`."))
    return runs[0]


def _estimate(plan: Plan) -> list[Text]:
    turns, tokens = plan.run.script.turns, format_count(plan.estimate_tokens())
    lines = [t("Up to {turns} turns: about {tokens} tokens", turns=turns, tokens=tokens)]
    if len(plan.keys) > 1:
        lines.append(t("If memory is suspect, I repeat it without memory, for at most as much again."))
    return lines


def _report(call: Call, run: Run, number: int, prediction: Prediction) -> Reply:
    return report(run, number, prediction, _fix(call, run, prediction))


def _fix(call: Call, run: Run, prediction: Prediction) -> Advice | None:
    """The button that `/session why` offers for the same cause."""
    diagnosis, cut = diagnose(run), run.arms[0].cut
    cause = diagnosis.cause
    if diagnosis.verdict is Verdict.HELD:
        is_limited = prediction.loss and prediction.loss.key
        cause = Cause(cut.opening) if cut else Cause.HISTORY if is_limited else None
    if cause == Cause.HISTORY:
        return raise_history_limit(call, run.script.turns)
    return reset_later(call) if cause == Cause.RESET else None


def _start(call: Call, plan: Plan, prediction: Prediction) -> Reply:
    context, run = call.context, plan.run

    def so_far() -> Reply:
        return progress(run, prediction, _estimate(plan))

    async def work(show: Progress, number: int, tokens_left: int | None) -> Reply:
        def is_overdrawn() -> bool:
            return tokens_left is not None and plan.spent_tokens() > tokens_left

        runner = Runner(context, plan, lambda: show(so_far()), is_private=call.is_private)
        is_clean = await runner.run(lambda: is_overdrawn() or store.is_stop_asked(context.db, number))
        await context.db.unlocked(60)
        store.finish(context.db, number, run, plan.spent_tokens())
        await show(ended(run))
        reply = _report(call, run, number, prediction)
        pending = [] if is_clean else [leftover_note()]
        if run.was_stopped and is_overdrawn():
            pending.insert(0, t("I stopped it: it cost more than estimated, and used up the day's tokens."))
        return replace(reply, lines=[*reply.lines, *pending])

    return launch(call, plan.estimate_tokens(), so_far(), work)
