"""/session notify: whether this chat hears of its resets and compactions, and how long beforehand."""

import re
from collections.abc import Callable
from contextlib import suppress

from botcmds.base.chat import Role
from botcmds.base.durations import DAY, MINUTE, SECOND, format_minutes, parse_duration, typed_minutes
from botcmds.base.i18n import t
from botcmds.base.reply import Button, Problem, Reply
from botcmds.base.spelling import OFF, ON, fold
from botcmds.base.text import Text, excerpt, join
from botcmds.core.call import Call
from botcmds.core.platforms import PlatformError
from botcmds.features.notify.advance_warnings import MESSAGES_AHEAD
from botcmds.features.notify.store import Preference, find_preference, set_preference
from botcmds.sessions.describe_resets import unless_running
from botcmds.sessions.forecast import (
    NoRule,
    forecast_here,
)
from botcmds.sessions.reset_log import note_asker

_SHORTEST, _LONGEST = 10 * SECOND, DAY
_BEFORE = re.compile(r"(?:before|提前) ?(.*)")

Change = Callable[[Preference], Preference]


async def notify(call: Call, change: Change | None) -> Reply:
    conversation = call.conversation
    preference = find_preference(call.context.db, conversation.room)
    note_asker(call)
    if change:
        if call.chat.is_group:
            await call.require(Role.ADMIN)
        preference = change(preference)
        set_preference(call.context.db, conversation.key, conversation.room, preference)
    logged = _in_brief(preference) if change else None
    data: dict[str, object] = {"notify": preference.is_on, "warn_before_ms": preference.warn_before}
    if not preference.is_on:
        button = Button(t("Turn on"), "/session notify on")
        return Reply(
            [t("🔕 I will not tell this chat about resets or summaries")],
            buttons=[button],
            data=data,
            change=logged,
        )
    lines = [
        t("🔔 I will tell this chat after each timed reset, and when older messages are summarised"),
        *await _warning_lines(call, preference),
    ]
    lines.append(unless_running(call.context) or await _unless_reachable(call))
    buttons = [Button(t("Turn off"), "/session notify off")]
    if not preference.warn_before:
        buttons.insert(0, Button(t("Warn beforehand"), "/session notify before 10m"))
    return Reply([line for line in lines if line], buttons=buttons, data=data, change=logged)


def read_change(call: Call) -> Change | None:
    if not call.arguments:
        return None
    typed = fold(call.arguments).rstrip(".。")
    if typed in ON:
        return lambda now: Preference(True, now.warn_before)
    if typed in OFF:
        return lambda now: Preference(False)
    before = _BEFORE.fullmatch(typed)
    if not (before and before[1]):
        raise Problem(
            t("`{typed}` is not a setting that I know.", typed=excerpt(call.arguments, 30)),
            t("Write `/session notify on`, `off`, `before 10m` or `before off`."),
        )
    if before[1] in OFF:
        return lambda now: Preference(now.is_on)
    span = parse_duration(before[1])
    if not _SHORTEST <= span <= _LONGEST:
        raise Problem(t("A warning can come from 10 seconds to 1 day beforehand."))
    return lambda now: Preference(True, span // SECOND * SECOND)


def _in_brief(preference: Preference) -> str:
    if not preference.warn_before:
        return "on" if preference.is_on else "off"
    minutes, rest = divmod(preference.warn_before, MINUTE)
    return f"before {typed_minutes(minutes)}{f'{rest // SECOND}s' if rest else ''}"


def _exactly(span: int) -> Text:
    minutes, rest = divmod(span, MINUTE)
    seconds = t("{count} s", count=rest // SECOND) if rest else ""
    return join(" ", [format_minutes(minutes) if minutes else "", seconds])


async def _warning_lines(call: Call, preference: Preference) -> list[Text]:
    if not preference.warn_before:
        return []
    lines = [
        t(
            "I also warn {span} before a reset, and about {count} messages before a summary.",
            span=_exactly(preference.warn_before),
            count=MESSAGES_AHEAD,
        )
    ]
    with suppress(NoRule):
        forecast = await forecast_here(call)
        idle_minutes = forecast.idle_minutes
        if (lead := preference.lead(idle_minutes)) and lead != preference.warn_before:
            lines.append(
                t(
                    "The idle limit is no longer than that, so its warning comes {span} before.",
                    span=_exactly(lead),
                )
            )
        elif not idle_minutes and forecast.policy.mode != "daily":
            lines.append(t("At present no rule resets this chat."))
    return lines


async def _unless_reachable(call: Call) -> Text:
    with suppress(PlatformError):
        if await call.context.messenger.route(call.chat):
            return Text()
    return t("⚠️ But I have no way to write to this chat unasked.")
