"""/session status: when this conversation resets, and by which rule."""

import re
from contextlib import suppress

from botcmds.base.chat import ChatType
from botcmds.base.durations import format_span
from botcmds.base.i18n import t
from botcmds.base.reply import Problem, Reply
from botcmds.base.spelling import fold
from botcmds.base.text import Text, code, join, plain
from botcmds.base.times import iso, next_time, parse_clock
from botcmds.core.call import Call
from botcmds.openclaw.config.validation import Finding
from botcmds.openclaw.memory.files import find_memory, reach_of
from botcmds.openclaw.policy.expiry import Verdict
from botcmds.openclaw.policy.queue import resolve_queue
from botcmds.openclaw.policy.traps import target_of
from botcmds.openclaw.stores.base import Entry
from botcmds.sessions.describe import (
    EFFECTIVELY_NEVER_MINUTES,
    describe_timeout,
    fix_line,
    format_count,
    name_place,
    rule_lines,
)
from botcmds.sessions.describe_resets import describe_exemption, name_cause, reset_data
from botcmds.sessions.forecast import (
    Exemption,
    Forecast,
    findings_of,
    forecast_of,
)
from botcmds.sessions.memory_warnings import warnings_here
from botcmds.sessions.reset_log import resets_here
from botcmds.sessions.reset_records import SAME_RESET_WITHIN, Reset

_FINDINGS_SHOWN = 2


async def status(call: Call, forecast_time: int | None) -> Reply:
    moment = forecast_time or call.now
    forecast = await forecast_of(call.context, call.view, call.conversation, moment)
    conversation, policy, verdict = forecast.conversation, forecast.policy, forecast.verdict
    findings = findings_of(call.view, forecast)
    timeout = forecast.timeout
    lines = [plain("⚠️ ") + each.text for each in findings if each.id == "timeout-not-enforced"]
    if moment != call.now:
        lines.append(t("🔮 As of {when}, if nobody writes before then:", when=call.when_zoned(moment)))
    lines.append(_headline(call, forecast, verdict, moment))
    if timeout:
        lines.append(t("Own timeout: {timeout}", timeout=describe_timeout(call, timeout)))
        if conversation.entry and conversation.entry.is_blank:
            lines.append(t("It counts from the next message."))
    reset = await _last_reset(call)
    lines += [*rule_lines(policy), _postponing(forecast, verdict), *_details(call, forecast, reset)]
    memory = find_memory(call.view, conversation.agent)
    lines += [*_advice(forecast, findings), *warnings_here(call, memory)]
    is_expired = bool(verdict and verdict.is_expired)
    deadline, clock = (verdict.deadline, verdict.clock) if verdict else (None, None)
    data: dict[str, object] = {
        "session_key": conversation.key,
        "type": conversation.type.value,
        "state": "none" if verdict is None else "expired" if is_expired else "active",
        "mode": "idle" if timeout and policy.mode == "none" else policy.mode,
        "at_hour": policy.at_hour,
        "idle_minutes": forecast.idle_minutes,
        "resets_at": None if is_expired or forecast.is_timeout_unknown else iso(deadline, call.view.zone),
        "expired_at": iso(deadline, call.view.zone) if is_expired else None,
        "reset_by": "idle" if clock == "timeout" else clock,
        "last_reset": reset_data(reset, call.view.zone) if reset else None,
        "memory": reach_of(call.view, memory, conversation.key, is_group=call.chat.is_group).value,
        "findings": [finding.id for finding in findings],
    }
    return Reply([line for line in lines if line], data=data)


def read_time(call: Call) -> int | None:
    if not call.arguments:
        return None
    try:
        clock = parse_clock(re.sub(r"^(?:at|@|在) ?", "", fold(call.arguments)))
    except Problem as problem:
        raise call.misuse(*problem.lines) from None
    return next_time(clock, call.now, call.view.user_zone)


def _is_effectively_never(forecast: Forecast, verdict: Verdict) -> bool:
    is_idle = verdict.clock in ("idle", None) and not verdict.is_expired
    return is_idle and (forecast.policy.idle_limit or 0) >= EFFECTIVELY_NEVER_MINUTES


def _headline(call: Call, forecast: Forecast, verdict: Verdict | None, moment: int) -> Text:
    place = name_place(forecast.conversation)
    if verdict is None:
        return t("🆕 No conversation in this {place} yet: your next message starts one", place=place)
    if forecast.is_timeout_unknown and not verdict.is_expired:
        return t("❔ I cannot tell when this {place} resets", place=place)
    if _is_effectively_never(forecast, verdict):
        return t("♾️ This {place} effectively never resets", place=place)
    if verdict.deadline is None:
        if verdict.is_expired:
            return t(
                "💤 Marked for a reset: your next message in this {place} starts afresh",
                place=place,
            )
        return t("♾️ No reset is scheduled for this {place}", place=place)
    when = call.when_zoned(verdict.deadline)
    span = format_span(verdict.deadline - moment)
    if forecast.is_skipped:
        if verdict.is_expired:
            return t(
                "⏭️ A reset was due {when}, but this release skips it in this {place}:"
                " the conversation goes on",
                place=place,
                when=when,
            )
        return t(
            "⏭️ A reset is due in {span}, {when}, but this release skips it in this {place}",
            place=place,
            span=span,
            when=when,
        )
    if verdict.is_expired:
        return t("💤 Expired {when}: your next message in this {place} starts afresh", place=place, when=when)
    return t("⏳ This {place} resets in {span}, {when}", place=place, span=span, when=when)


def _postponing(forecast: Forecast, verdict: Verdict | None) -> Text:
    policy = forecast.policy
    if forecast.exemption in (Exemption.LOCKED, Exemption.CLI):
        return describe_exemption(forecast.exemption)
    if verdict is None or verdict.deadline is None or _is_effectively_never(forecast, verdict):
        return Text()
    if verdict.is_expired:
        return t("The daily reset ended it.") if verdict.clock == "daily" else t("The idle limit ended it.")
    if verdict.clock == "daily":
        if policy.idle_limit:
            return t("The daily reset comes first, and chatting will not postpone it.")
        return t("Chatting will not postpone it.")
    if policy.mode == "daily":
        return t("The idle limit comes first. Chatting postpones it, but not the daily reset.")
    return t("Each message to the assistant postpones it. Asking me does not.")


def _context(entry: Entry) -> Text:
    used, room = entry.total_tokens, entry.context_tokens
    if used is None or entry.is_token_count_stale:
        return t("Context not measured yet")
    if room:
        return t("Context {used} of {room}", used=format_count(used), room=format_count(room))
    return t("Context {used}", used=format_count(used))


async def _last_reset(call: Call) -> Reset | None:
    """The one that this conversation began with."""
    if entry := call.conversation.entry:
        with suppress(Problem):
            for reset in await resets_here(call, 1):
                return reset if reset.at >= (entry.started_at or 0) - SAME_RESET_WITHIN else None
    return None


def _details(call: Call, forecast: Forecast, reset: Reset | None) -> list[Text]:
    conversation, entry = forecast.conversation, forecast.conversation.entry
    lines = []
    if entry:
        facts = [_context(entry), t("compactions: {count}", count=entry.compactions)]
        if reset:
            when = call.when(entry.started_at or reset.at)
            facts.append(t("started {when}, after {cause}", when=when, cause=name_cause(reset)))
        elif entry.started_at:
            facts.append(t("started {when}", when=call.when(entry.started_at)))
        lines.append(join(" · ", facts))
    if conversation.is_shared and conversation.chat.is_group:
        lines.append(t("This chat shares its conversation with other chats."))
    queue = resolve_queue(forecast.traits, forecast.validated.data, call.chat.channel, entry)
    if queue.mode == "collect":
        lines.append(t("Queue: `collect`, which is why replies arrive in batches"))
    else:
        lines.append(t("Queue: `{mode}`", mode=queue.mode))
    return lines


def _advice(forecast: Forecast, findings: list[Finding]) -> list[Text]:
    """What is wrong, then the one thing to do."""
    in_group = forecast.conversation.chat.is_group
    is_thread = forecast.conversation.type is ChatType.THREAD
    elsewhere = ("timeout-not-enforced",) if is_thread else ("timeout-not-enforced", "thread-")
    here = [finding for finding in findings if not finding.id.startswith(elsewhere)]
    lines = [plain("⚠️ ") + finding.text for finding in here[:_FINDINGS_SHOWN]]
    if here:
        lines.append(fix_line(here[0].fix, in_group=in_group))
    elif forecast.policy.mode == "daily" and not forecast.exemption:
        target = target_of(forecast.policy.mode_key, forecast.conversation.type)
        command = code(f"/session policy set {target} idle 1d")
        lines.append(
            t("The owner can keep it overnight: {command}", command=command)
            if in_group
            else t("Keep it overnight: {command}", command=command)
        )
    if len(here) > 1:
        lines.append(t("More: `/session policy`"))
    return lines
