"""/session status: what this chat will lose next, and what the assistant has now."""

import re
from collections.abc import Iterator

from botcmds.base.chat import ChatType
from botcmds.base.durations import MINUTE
from botcmds.base.i18n import gettext_noop, t
from botcmds.base.reply import Button, Problem, Reply
from botcmds.base.spelling import fold
from botcmds.base.text import Text, plain
from botcmds.base.times import iso, parse_moment
from botcmds.core.call import Call
from botcmds.features.status.headline import is_at_hand, loss_lines
from botcmds.features.status.sight_lines import (
    addition_lines,
    memory_line,
    reach_line,
    size_line,
    unforeseen_line,
)
from botcmds.features.status.troubles import Trouble, describe_trouble, troubles_of
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.config.validation import Finding
from botcmds.openclaw.policy.expiry import Clock
from botcmds.openclaw.policy.queue import resolve_queue
from botcmds.openclaw.policy.resolve import ResetMode
from botcmds.sessions import advice
from botcmds.sessions.describe import fix_buttons, fix_line
from botcmds.sessions.describe_resets import reset_data
from botcmds.sessions.forecast import Forecast, findings_of
from botcmds.sessions.memory_warnings import warnings_here
from botcmds.sessions.next_prompt import Cause, Hindrance, NextPrompt, Reach, next_prompt
from botcmds.sessions.reset_log import note_asker
from botcmds.sessions.reset_records import SAME_RESET_WITHIN, Reset

_FINDINGS_SHOWN = 2
_NEXT_STEPS = {
    "session why": gettext_noop("Why it forgot"),
    "recall": gettext_noop("Find a message"),
    "remember": gettext_noop("Remember"),
    "session help": gettext_noop("More"),
}


async def status(call: Call, forecast_time: int | None) -> Reply:
    note_asker(call)
    moment, conversation = forecast_time or call.now, call.conversation
    prompt = await next_prompt(call.context, call.view, conversation, moment)
    if (forecast := prompt.forecast) is None:
        assert prompt.no_rule
        raise prompt.no_rule
    findings, reset = findings_of(call.view, forecast), _opening_reset(call, prompt)
    troubles = troubles_of(call.context.settings, call.view, conversation, prompt)
    memory_warnings = warnings_here(call, prompt.memory.memory_file)
    lines = [plain("⚠️ ") + each.text for each in findings if each.id == "timeout-not-enforced"]
    if moment != call.now:
        lines.append(t("🔮 As of {when}, if nobody writes before then:", when=call.when_zoned(moment)))
    losses, unforeseen = loss_lines(call, prompt, forecast), unforeseen_line(prompt)
    is_urgent = prompt.conversation.may_lose_to is Cause.COMPACTION
    lines += [unforeseen, *losses] if is_urgent else [*losses, unforeseen]
    lines += [
        size_line(prompt, conversation.entry),
        reach_line(call, prompt, reset),
        Text() if memory_warnings else memory_line(prompt),
    ]
    lines += [*addition_lines(prompt), *_surroundings(call, forecast)]
    # The warnings about MEMORY.md say the same with its cause.
    is_explained = memory_warnings and prompt.memory.memory_file.obstacle
    told = (each for each in troubles if not (is_explained and each is Trouble.MEMORY_LEFT_OUT))
    lines += [plain("⚠️ ") + describe_trouble(trouble) for trouble in told]
    traps = _traps_here(forecast, findings)
    fix = next(filter(None, _fixes(call, prompt, troubles, has_traps=bool(traps))), None)
    lines += [fix.line if fix else Text(), *_trap_lines(call, traps), *memory_warnings]
    buttons = [*(fix.buttons if fix else ()), *fix_buttons(call, traps[:1]), *_next_steps(call)]
    data = _reset_data(call, forecast, reset) | {
        "memory": prompt.memory.memory.reach.value,
        "compacts_at_tokens": prompt.compacts_at_tokens,
        "messages_to_compaction": prompt.messages_to_compaction,
        "next_loss": prompt.next_loss.cause.value if prompt.next_loss else None,
        "problems": [trouble.value for trouble in troubles],
        "findings": [finding.id for finding in findings],
    }
    return Reply([line for line in lines if line], buttons=buttons, data=data)


def read_time(call: Call) -> int | None:
    if not call.arguments:
        return None
    try:
        return parse_moment(
            re.sub(r"^(?:at|@|在) ?", "", fold(call.arguments)), call.now, call.view.user_zone
        )
    except Problem as problem:
        raise call.misuse(*problem.lines) from None


def _opening_reset(call: Call, prompt: NextPrompt) -> Reset | None:
    entry, reset = call.conversation.entry, next(iter(prompt.conversation.resets), None)
    return reset if entry and reset and reset.at >= (entry.started_at or 0) - SAME_RESET_WITHIN else None


def _surroundings(call: Call, forecast: Forecast) -> Iterator[Text]:
    conversation, channel = forecast.conversation, call.chat.channel
    if conversation.is_shared and conversation.chat.is_group:
        yield t("This chat shares its conversation with other chats.")
    queue = resolve_queue(forecast.traits, forecast.validated.data, channel, conversation.entry)
    if queue.mode == "collect" and queue.key:
        if channel_named(channel).holds_messages:
            yield t(
                "OpenClaw is set to answer waiting messages together (`collect`), which has no effect here."
            )
        else:
            yield t("Messages sent during a reply are answered together afterwards (`collect`).")


def _fixes(
    call: Call, prompt: NextPrompt, troubles: list[Trouble], *, has_traps: bool
) -> Iterator[advice.Advice | None]:
    """Most pressing first. Each is worked out only if those before it are no help."""
    if Trouble.SHARED_DMS in troubles:
        yield advice.separate_dms(call)
    for loss in filter(is_at_hand, prompt.losses):
        if loss.cause is Cause.HISTORY_LIMIT:
            yield advice.raise_history_limit(call)
        elif loss.cause is Cause.MAINTENANCE and (entry := call.conversation.entry):
            yield advice.keep_longer(call, (call.now - entry.updated_at) // MINUTE)
    for file in reversed(prompt.memory.files):
        if file.reach is Reach.CUT or file.cause is Hindrance.NO_BUDGET:
            yield advice.make_room(call, file.length, file.name)
    if prompt.memory.memory.cause is Hindrance.INJECTION_OFF:
        yield advice.load_files(call)
    forecast = prompt.forecast
    if forecast and forecast.policy.mode == ResetMode.DAILY and not (forecast.exemption or has_traps):
        yield advice.reset_later(call)


def _traps_here(forecast: Forecast, findings: list[Finding]) -> list[Finding]:
    is_thread = forecast.conversation.type is ChatType.THREAD
    elsewhere = ("timeout-not-enforced",) if is_thread else ("timeout-not-enforced", "thread-")
    return [finding for finding in findings if not finding.id.startswith(elsewhere)]


def _trap_lines(call: Call, here: list[Finding]) -> list[Text]:
    """What is wrong with the rules, then the one thing to do."""
    lines = [plain("⚠️ ") + finding.text for finding in here[:_FINDINGS_SHOWN]]
    if here:
        lines.append(fix_line(here[0].fix, in_group=call.chat.is_group))
    if len(here) > 1:
        lines.append(t("More: `/session policy`"))
    return lines


def _next_steps(call: Call) -> list[Button]:
    known = call.context.commands.by_path
    return [Button(t(label), f"/{path}") for path, label in _NEXT_STEPS.items() if path in known]


def _reset_data(call: Call, forecast: Forecast, reset: Reset | None) -> dict[str, object]:
    conversation, policy, verdict, zone = (
        forecast.conversation,
        forecast.policy,
        forecast.verdict,
        call.view.zone,
    )
    is_expired = bool(verdict and verdict.is_expired)
    deadline, clock = (verdict.deadline, verdict.clock) if verdict else (None, None)
    return {
        "session_key": conversation.key,
        "type": conversation.type.value,
        "state": "none" if verdict is None else "expired" if is_expired else "active",
        "mode": ResetMode.IDLE if forecast.timeout and policy.mode == ResetMode.NONE else policy.mode,
        "at_hour": policy.at_hour,
        "idle_minutes": forecast.idle_minutes,
        "resets_at": None if is_expired or forecast.is_timeout_unknown else iso(deadline, zone),
        "expired_at": iso(deadline, zone) if is_expired else None,
        "reset_by": Clock.IDLE if clock == Clock.TIMEOUT else clock,
        "last_reset": reset_data(reset, zone) if reset else None,
    }
