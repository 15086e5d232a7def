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
from botcmds.features.probe.allowance import require_allowance
from botcmds.features.probe.arguments import DEFAULT_TURNS, Options
from botcmds.features.probe.diagnosis import Verdict
from botcmds.features.probe.guard import is_guarded, unguarded
from botcmds.features.probe.plan import Plan, make_plan, read_workspace
from botcmds.features.probe.report import comparison, one_arm_note, progress, report
from botcmds.features.probe.runner import Runner
from botcmds.features.probe.script import Script, built_in
from botcmds.openclaw.rpc.protocol import GatewayDown, GatewayError
from botcmds.sessions.describe import format_count


async def run(call: Call, options: Options) -> Reply:
    turns, pad, word, opening = options
    if opening:
        await call.require(Role.OWNER)
    if store.running(call.context.db):
        raise _busy()
    workspace = await asyncio.to_thread(read_workspace, call.view, call.conversation)
    script = Script(current_language(), turns, pad, opening, word)
    if not opening:
        script = built_in(script.language, turns, pad, SystemRandom(), workspace.text)
    plan = await asyncio.to_thread(make_plan, call.view, call.conversation, workspace, script, call.now)
    require_allowance(call, plan)
    try:
        if not await is_guarded(call.context):
            raise unguarded()
    except GatewayError as error:
        return _without_gateway(error)
    if (turns > DEFAULT_TURNS or pad) and call.confirmed is None:
        lines = [t("🔬 This probe is larger than the default"), _estimate(plan), one_arm_note(plan.run)]
        return ask(call, [line for line in lines if line])
    return _start(call, plan)


async def stop(call: Call) -> Reply:
    row = store.running(call.context.db)
    is_here = row and (row["channel"], row["chat"]) == (call.chat.channel, call.chat.id)
    if row is None or not (is_here or call.is_owner):
        raise Problem(t("No probe is running here."))
    store.ask_to_stop(call.context.db, row["id"])
    return Reply([t("⏹️ Stopping the probe. What it has found so far will follow.")], change="stopped a probe")


async def last(call: Call) -> Reply:
    if not (runs := store.latest(call.context.db, call.chat)):
        raise Problem(t("No probe has finished in this chat yet. Start one with `/probe`."))
    number, found = runs[0]
    reply = report(found, number)
    return replace(reply, lines=[*reply.lines, t("Run {when}", when=call.when(found.started_at))], ok=True)


async def compare(call: Call) -> Reply:
    runs = store.latest(call.context.db, call.chat)
    if len(runs) < 2:
        raise Problem(
            t("That takes two probes in this chat: run `/probe`, change one setting, run it again.")
        )
    return comparison(runs[1][1], runs[0][1])


def _busy() -> Problem:
    return Problem(
        t("A probe is already running, and only one runs at a time."),
        t("Wait for it, or send `/probe stop` where it was started."),
        finding="probe-running",
    )


def _without_gateway(error: GatewayError) -> Reply:
    cause = t("the gateway is unreachable")
    if not isinstance(error, GatewayDown):
        cause = t("the gateway refuses botcmds' credentials")
    headline = t("The probe could not start: {cause}. No turn was run.", cause=cause)
    reply = Problem(headline, t("Run `botcmds doctor`."), finding="gateway-down").reply(trusted=False)
    return replace(reply, data={**reply.data, "verdict": Verdict.INCONCLUSIVE, "arms": []})


def _estimate(plan: Plan) -> Text:
    turns, tokens = plan.run.script.turns, format_count(plan.estimate_tokens())
    if len(plan.keys) == 1:
        return t("Up to {turns} turns: about {tokens} tokens", turns=turns, tokens=tokens)
    return t("Up to {turns} turns, with memory on and off: about {tokens} tokens", turns=turns, tokens=tokens)


def _start(call: Call, plan: Plan) -> Reply:
    context, estimate = call.context, _estimate(plan)
    if (lock := store.take_lock(context.settings.home)) is None:
        raise _busy()
    try:
        # Another probe may have come and gone since the first look. Under the lock, none can.
        tokens_left = require_allowance(call, plan)
        number = store.begin(
            context.db,
            call.chat,
            call.request.sender.id,
            call.now,
            is_capped=not call.is_owner,
            estimate=plan.estimate_tokens(),
        )
    except BaseException:
        lock.release()
        raise

    def is_overdrawn() -> bool:
        return tokens_left is not None and sum(arm.tokens for arm in plan.run.arms) >= tokens_left

    async def work(show: Progress) -> Reply:
        async def update() -> None:
            await show(progress(plan.run, estimate))

        try:
            runner = Runner(context, plan, update, is_private=call.is_private)
            is_clean = await runner.run(lambda: is_overdrawn() or store.is_stop_asked(context.db, number))
            await context.db.unlocked(60)
            store.finish(context.db, number, plan.run, plan.spent_tokens())
        except Problem:
            store.forget(context.db, number)
            raise
        finally:
            lock.release()
        await update()
        reply = report(plan.run, number)
        pending = [] if is_clean else [t("Its scratch sessions will be deleted once the gateway answers.")]
        if plan.run.was_stopped and is_overdrawn():
            pending.insert(0, t("I stopped it: it cost more than estimated, and used up the day's tokens."))
        return replace(reply, lines=[*reply.lines, *pending])

    return replace(progress(plan.run, estimate), then=work)
