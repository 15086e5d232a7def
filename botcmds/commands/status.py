"""/session status: when this conversation resets, and by which rule."""

import re
from contextlib import suppress

from botcmds.call import Call
from botcmds.chat import ChatType
from botcmds.commands.timeout import describe_timeout
from botcmds.durations import format_span
from botcmds.i18n import t
from botcmds.memory_warnings import warnings_here
from botcmds.openclaw.freshness import Verdict
from botcmds.openclaw.memory import find_memory, reach_of
from botcmds.openclaw.queue import resolve_queue
from botcmds.openclaw.store import Entry
from botcmds.openclaw.traps import target_of
from botcmds.openclaw.validation import Finding
from botcmds.outlook import Outlook, findings_of, look, own_timeout, with_timeout
from botcmds.reply import Problem, Reply
from botcmds.resets.history import resets_here
from botcmds.resets.records import SAME_RESET_WITHIN, Reset
from botcmds.resets.wording import describe_exemption, name_cause, reset_data
from botcmds.spelling import fold
from botcmds.text import Text, code, join, plain
from botcmds.timeouts import why_not_enforced
from botcmds.times import iso, next_time, parse_clock
from botcmds.wording import EFFECTIVELY_NEVER_MINUTES, fix_line, format_count, name_place, rule_lines

_FINDINGS_SHOWN = 2


async def status(call: Call) -> Reply:
    moment = _forecast_time(call) or call.now
    outlook = look(call.view, call.conversation, moment)
    conversation, policy, verdict = outlook.conversation, outlook.policy, outlook.verdict
    findings = findings_of(call.view, outlook)
    timeout = own_timeout(call.app.db, outlook)
    lines = []
    if timeout and (cause := await why_not_enforced(call.app)):
        text = t("This chat's own timeout is not being enforced: {cause}.", cause=cause)
        lines.append(plain("⚠️ ") + text)
        findings.append(Finding("timeout-not-enforced", text, t("Run `botcmds doctor`.")))
    elif timeout:
        verdict = with_timeout(outlook, timeout, moment)
    if moment != call.now:
        lines.append(t("🔮 As of {when}, if nobody writes before then:", when=call.when_zoned(moment)))
    lines.append(_headline(call, outlook, verdict, moment))
    if timeout:
        lines.append(t("Own timeout: {timeout}", timeout=describe_timeout(call, timeout)))
        if conversation.entry and conversation.entry.is_blank:
            lines.append(t("It counts from the next message."))
    reset = await _last_reset(call)
    lines += [*rule_lines(policy), _postponing(outlook, verdict), *_details(call, outlook, reset)]
    memory = find_memory(call.view, conversation.agent)
    lines += [*_advice(outlook, findings), *warnings_here(call, memory)]
    idle_minutes = timeout.minutes if timeout else policy.idle_limit
    is_expired = bool(verdict and verdict.is_expired)
    deadline, clock = (verdict.deadline, verdict.clock) if verdict else (None, None)
    data: dict[str, object] = {
        "session_key": conversation.key,
        "type": conversation.type.value,
        "state": "none" if verdict is None else "expired" if is_expired else "active",
        "mode": "idle" if timeout and policy.mode == "none" else policy.mode,
        "at_hour": policy.at_hour,
        "idle_minutes": idle_minutes,
        "resets_at": None if is_expired else iso(deadline, call.view.zone),
        "expired_at": iso(deadline, call.view.zone) if is_expired else None,
        "reset_by": "idle" if clock == "timeout" else clock,
        "last_reset": reset_data(reset, call.view.zone) if reset else None,
        "memory": reach_of(call.view, memory, conversation.key, is_group=call.chat.is_group).value,
        "findings": [finding.id for finding in findings],
    }
    return Reply([line for line in lines if line], data=data)


def _forecast_time(call: Call) -> int | None:
    if not call.arguments:
        return None
    try:
        clock = parse_clock(re.sub(r"^(?:at|@|在) ?", "", fold(call.arguments)))
    except Problem as problem:
        raise call.misuse(*problem.lines) from None
    return next_time(clock, call.now, call.view.user_zone)


def _is_effectively_never(outlook: Outlook, verdict: Verdict) -> bool:
    is_idle = verdict.clock in ("idle", None) and not verdict.is_expired
    return is_idle and (outlook.policy.idle_limit or 0) >= EFFECTIVELY_NEVER_MINUTES


def _headline(call: Call, outlook: Outlook, verdict: Verdict | None, moment: int) -> Text:
    place = name_place(outlook.conversation)
    if verdict is None:
        return t("🆕 No conversation in this {place} yet: your next message starts one", place=place)
    if _is_effectively_never(outlook, verdict):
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
    if outlook.exemption == "skipped" and verdict.clock != "timeout":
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


def _postponing(outlook: Outlook, verdict: Verdict | None) -> Text:
    policy = outlook.policy
    if outlook.exemption in ("locked", "cli"):
        return describe_exemption(outlook.exemption)
    if verdict is None or verdict.deadline is None or _is_effectively_never(outlook, verdict):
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
    used, room = entry.number("totalTokens"), entry.number("contextTokens")
    if used is None or entry.raw.get("totalTokensFresh") is False:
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


def _details(call: Call, outlook: Outlook, reset: Reset | None) -> list[Text]:
    conversation, entry = outlook.conversation, outlook.conversation.entry
    lines = []
    if entry:
        facts = [_context(entry), t("compactions: {count}", count=entry.number("compactionCount") or 0)]
        if reset:
            when = call.when(entry.started_at or reset.at)
            facts.append(t("started {when}, after {cause}", when=when, cause=name_cause(reset)))
        elif entry.started_at:
            facts.append(t("started {when}", when=call.when(entry.started_at)))
        lines.append(join(" · ", facts))
    if conversation.is_shared and conversation.chat.is_group:
        lines.append(t("This chat shares its conversation with other chats."))
    queue = resolve_queue(outlook.rules, outlook.checked.data, call.chat.channel, entry)
    if queue.mode == "collect":
        lines.append(t("Queue: `collect`, which is why replies arrive in batches"))
    else:
        lines.append(t("Queue: `{mode}`", mode=queue.mode))
    return lines


def _advice(outlook: Outlook, findings: list[Finding]) -> list[Text]:
    """What is wrong, then the one thing to do."""
    in_group = outlook.conversation.chat.is_group
    is_thread = outlook.conversation.type is ChatType.THREAD
    elsewhere = ("timeout-not-enforced",) if is_thread else ("timeout-not-enforced", "thread-")
    here = [finding for finding in findings if not finding.id.startswith(elsewhere)]
    lines = [plain("⚠️ ") + finding.text for finding in here[:_FINDINGS_SHOWN]]
    if here:
        lines.append(fix_line(here[0].fix, in_group=in_group))
    elif outlook.policy.mode == "daily" and not outlook.exemption:
        target = target_of(outlook.policy.mode_key, outlook.conversation.type)
        command = code(f"/session policy set {target} idle 1d")
        lines.append(
            t("The owner can keep it overnight: {command}", command=command)
            if in_group
            else t("Keep it overnight: {command}", command=command)
        )
    if len(here) > 1:
        lines.append(t("More: `/session policy`"))
    return lines
