"""/session policy set, preset, queue, fix and undo: the owner's edits to OpenClaw's config."""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from botcmds.base.chat import ChatType
from botcmds.base.durations import MINUTE, parse_duration, parse_minutes, typed_minutes
from botcmds.base.i18n import t
from botcmds.base.numerals import with_digits
from botcmds.base.reply import Button, Problem, Reply
from botcmds.base.spelling import ON, fold, nearest
from botcmds.base.text import Text, code, excerpt, join
from botcmds.base.times import parse_clock
from botcmds.core.call import Call
from botcmds.core.confirm import ask
from botcmds.features.policy_edit import channel_notes, fix_preview, preview, undo
from botcmds.features.policy_edit.expiring import Kind
from botcmds.openclaw.channels import CHANNEL_NICKNAMES, CHANNELS, EXAMPLE_CHANNEL
from botcmds.openclaw.config.accounts import configured_channels
from botcmds.openclaw.config.edit import Edit, differences, plan_config, write_edit
from botcmds.openclaw.config.load import dig
from botcmds.openclaw.config.validation import NEVER_MINUTES
from botcmds.openclaw.policy.fixes import NEVER, OFF, SEPARATE, SHARED, VALUES, Fix, with_fix
from botcmds.openclaw.policy.plan import (
    ALL,
    PRESETS,
    Rule,
    Target,
    ruled_channels,
    with_queue,
    with_rules,
)
from botcmds.openclaw.policy.queue import CHAT_OVERRIDE, resolve_queue
from botcmds.openclaw.releases import ReleaseTraits
from botcmds.sessions.advice import subject_of
from botcmds.sessions.describe import finding_lines

Planner = Callable[[ReleaseTraits, dict[str, Any]], dict[str, Any]]

LONGEST_WAIT_MS = MINUTE
_TARGET_WORDS: dict[Target, str] = {
    ChatType.DIRECT: "dm dms direct 私聊",
    ChatType.GROUP: "group groups 群 群组 群聊",
    ChatType.THREAD: "thread threads topic topics 话题",
    ALL: "all 全部 所有",
    **{name: " ".join([name, *channel.local_names]) for name, channel in CHANNELS.items()},
    "webchat": "webchat",
}
_IDLE, _DAILY, _NEVER = "闲置|空闲", "每日|每天", "永不|从不|不重置"
_RULE = re.compile(
    rf"(?:(?P<idle>idle|{_IDLE})|(?P<daily>daily(?: at)?|{_DAILY})|never|none|off|{_NEVER})"
    r" ?(?P<value>.*?) ?(?:后?重置)?"
)
_CHINESE_TARGET = "|".join(w for words in _TARGET_WORDS.values() for w in words.split() if not w.isascii())
CHINESE_RULE = rf"(?:{_CHINESE_TARGET})\s*(?:{_IDLE}|{_DAILY}|{_NEVER})|{_DAILY}|{_NEVER}"
"""An idle time with no target is a group's own timeout, which is another command."""
FIX_SPELLINGS = {
    Fix.HISTORY: "历史",
    Fix.MEMORY: "记忆",
    Fix.FILES: "文件",
    Fix.DMS: "私聊",
    Fix.TOPICS: "话题",
    Fix.RESET: "重置",
    Fix.KEEP: "保留",
}
_VALUE_SPELLINGS = {"分开": SEPARATE, "共用": SHARED, "关闭": OFF, "永不": NEVER} | dict.fromkeys(ON, "on")


class Change(NamedTuple):
    arguments: str
    """In their plain spelling, for the log and for undo."""
    planner: Planner
    notes: Sequence[Text] = ()
    """Where it will do nothing, whatever the config says."""


def read_rule(call: Call) -> Change:
    spaced = re.sub(f" ?({_IDLE}|{_DAILY}|{_NEVER})", r" \1", fold(call.arguments), count=1)
    word, _, rest = spaced.partition(" ")
    target, rule = _target(call, word) if word else call.conversation.type, _rule(call, rest)
    if rule.hour is not None:
        typed = f"daily {rule.hour}"
    else:
        typed = f"idle {typed_minutes(rule.idle_minutes)}" if rule.idle_minutes else "never"
    name = _TARGET_WORDS.get(target, target).split()[0]
    return Change(f"{name} {typed}", lambda traits, data: with_rules(traits, data, {target: rule}))


def read_preset(call: Call) -> Change:
    name, rest = _choice(call)
    if rest:
        raise _not_a_choice(call, fold(call.arguments))
    return Change(name, lambda traits, data: with_rules(traits, data, PRESETS[name]))


def read_queue(call: Call) -> Change:
    mode, rest = _choice(call)
    wait = _wait(rest) if rest else None
    channels = channel_notes.channels_in_use(call)
    typed = mode if wait is None else f"{mode} {wait}ms"
    notes = [*channel_notes.queue_notes(call), *_own_queue(call)]
    return Change(typed, lambda traits, data: with_queue(traits, data, mode, wait, channels), notes)


def read_fix(call: Call) -> Change:
    name, typed = _choice(call)
    fix, value = Fix(name), _VALUE_SPELLINGS.get(typed) or with_digits(typed).replace("天", "d")
    if value not in VALUES[fix]:
        values = join(t(", "), map(code, VALUES[fix]))
        raise call.misuse(t("After `{name}`, write one of these: {values}", name=fix, values=values))
    return Change(f"{fix} {value}", partial(with_fix, subject_of(call), fix, value))


async def undo_last(call: Call) -> Reply:
    """Asks first only if a live conversation would be lost or exposed."""
    db, home = call.context.db, call.context.settings.home
    for past in undo.past_edits(db):
        edit = await asyncio.to_thread(undo.plan_undo, call.view, home, past)
        if edit.contents:
            break
        undo.forget(db, past.id)
        if past.is_written:
            return Reply([t("`{command}` has been undone already.", command=past.command)])
    else:
        raise Problem(t("There is no config edit to undo."))
    edit, mended = await asyncio.to_thread(undo.keeping_repairs, edit)
    effects = _effect_lines(edit) if edit.contents else []
    if mended:
        keys = join(t(", "), (code(excerpt(key, 70)) for key in mended))
        effects.append(t("Not put back as it was, because OpenClaw would reject it: {keys}", keys=keys))
    seen = _seen(call, edit, past.id)
    if call.confirmed is None and (warnings := await _warnings(call, edit)):
        headline = t("↩️ Undo `{command}`?", command=past.command)
        return ask(call, [headline, *effects, *warnings], seen)
    await asyncio.to_thread(write_edit, edit, home)
    undo.forget(db, past.id)
    return Reply(
        [t("↩️ Undid `{command}`", command=past.command), *effects, _how_it_applies(edit)],
        change=past.command.removeprefix("/session policy "),
    )


def _choice(call: Call) -> tuple[str, str]:
    """The first argument, and what follows it."""
    typed = fold(call.arguments).rstrip(".。")
    choice, rest = call.command.arguments[0].first_choice(typed)
    if choice is None:
        raise _not_a_choice(call, typed.partition(" ")[0])
    return choice, rest


def _not_a_choice(call: Call, typed: str) -> Problem:
    return call.misuse(t("`{typed}` is not one of the choices.", typed=excerpt(typed, 30)))


def _target(call: Call, word: str) -> Target:
    channels = [
        call.chat.channel,
        *configured_channels(call.view.data),
        *ruled_channels(call.view.validated().session),
    ]
    known: dict[str, Target] = {**{name: name for name in channels}, **CHANNEL_NICKNAMES}
    known |= {spelling: target for target, words in _TARGET_WORDS.items() for spelling in words.split()}
    if word in known:
        return known[word]
    guess = nearest(word, known, 0.7)
    raise call.misuse(
        t("`{typed}` is neither a type of chat nor a channel in the config.", typed=excerpt(word, 30)),
        t("Did you mean `{guess}`?", guess=guess)
        if guess
        else t(
            "Name `dm`, `group`, `thread`, `all` or a channel such as `{example}`.", example=EXAMPLE_CHANNEL
        ),
    )


def _rule(call: Call, typed: str) -> Rule:
    match = _RULE.fullmatch(typed.rstrip(".。"))
    if not match or bool(match["value"]) != bool(match["idle"] or match["daily"]):
        raise call.misuse(t("Write the rule as `idle 7d`, `daily 4` or `never`."))
    if match["daily"]:
        clock = parse_clock(match["value"])
        if clock.minute:
            raise Problem(t("OpenClaw resets only on the hour. Write `daily {hour}`.", hour=clock.hour))
        return Rule(hour=clock.hour)
    minutes = parse_minutes(match["value"]) if match["idle"] else None
    return Rule(idle_minutes=minutes if minutes and minutes < NEVER_MINUTES else None)


def _wait(typed: str) -> int:
    with suppress(Problem):
        if (wait := 0 if typed == "0" else parse_duration(typed)) <= LONGEST_WAIT_MS:
            return wait
    raise Problem(t("Write the wait with its unit, from `0ms` to `60s`, such as `500ms`."))


async def edit_config(call: Call, change: Change) -> Reply:
    arguments, planner, own_notes = change
    edit = await asyncio.to_thread(_plan, call, planner)
    seen, effects = _seen(call, edit), _effect_lines(edit)
    notes = [*own_notes, *channel_notes.thread_notes(call, edit)]
    if not edit.contents:
        return Reply([t("✅ The config already says so, and nothing needs to change."), *notes])
    if call.confirmed is None:
        lines = [t("📝 Change OpenClaw's config?"), *effects, *notes, *preview.reason_lines(edit)]
        lines += [*await fix_preview.cost_lines(call, edit), *await _warnings(call, edit)]
        return ask(call, [*lines, Text(), *preview.key_lines(edit)], seen)
    command = f"/{call.command.path} {arguments}"
    await undo.commit(call.context.db, call.context.settings.home, edit, command, call.now)
    lines = [t("✅ OpenClaw's config is changed"), *effects, *notes, _how_it_applies(edit)]
    lines.append(t("To take it back: `/session policy undo`"))
    return Reply(lines, buttons=[Button(t("Undo"), "/session policy undo")], change=arguments)


def _plan(call: Call, planner: Planner) -> Edit:
    view = call.view
    *others, wanted = (
        planner(traits, view.validated(traits).data) for traits in preview.candidate_releases(view)
    )
    if any(next(differences(other, wanted), None) for other in others):
        raise Problem(
            t("Releases spell this differently, and I could not find out which this is."),
            t("Run `openclaw --version`, and set `BOTCMDS_OPENCLAW_VERSION` to what it prints."),
            finding="release-unknown",
        )
    edit = plan_config(view, wanted)
    _require_accepted(edit)
    return edit


def _require_accepted(edit: Edit) -> None:
    for traits in preview.candidate_releases(edit.before):
        if faults := [f for f in edit.after.validated(traits).findings if f.rejected or f.fatal]:
            lines = [line for fault in faults[:3] for line in finding_lines(fault)]
            headline = t("I wrote nothing, as I cannot be sure that OpenClaw would accept the result.")
            raise Problem(headline, *lines, finding=faults[0].id)


def _effect_lines(edit: Edit) -> list[Text]:
    lines = [*preview.rule_lines(preview.effects_of(edit)), *preview.queue_lines(edit)]
    lines += fix_preview.effect_lines(edit)
    return lines or [t("No chat's rule changes: it is only written differently.")]


def _seen(call: Call, edit: Edit, *more: object) -> dict[str, str]:
    """What a confirmation stands for. Raises Problem if it stood for something else."""
    changes = list(differences(edit.before.data, edit.after.data))
    effects = [item for item in preview.effects_of(edit).items() if item[1][0] != item[1][1]]
    seen = {"digest": undo.digest([changes, effects, *more])}
    if call.confirmed not in (None, seen):
        raise Problem(t("The config has changed since that preview, so I wrote nothing. Ask again."))
    return seen


async def _warnings(call: Call, edit: Edit) -> list[Text]:
    own: Mapping[str, Kind] = {}
    with suppress(Problem):
        own = {call.conversation.key: (call.chat.channel, call.conversation.type)}
    effects = preview.effects_of(edit)
    expiring = await asyncio.to_thread(
        preview.expiring_lines, call.view, effects, own, call.now, is_private=call.is_private
    )
    return [*expiring, *fix_preview.warning_lines(edit)]


def _own_queue(call: Call) -> list[Text]:
    with suppress(Problem):
        found = resolve_queue(call.view.traits, call.view.data, call.chat.channel, call.conversation.entry)
        if found.key == CHAT_OVERRIDE:
            return [t("This chat keeps its own `{mode}` until you send `/queue reset`.", mode=found.mode)]
    return []


def _how_it_applies(edit: Edit) -> Text:
    if dig(edit.after.data, "gateway", "reload", "mode") == "off":
        return t("Restart the gateway to apply it, as `gateway.reload.mode` is `off`.")
    # Releases that cannot reload a plugin may also leave a connected channel on its start-up config.
    if not edit.after.version or not edit.after.traits.session_hot_load:
        return t("Restart the gateway to be sure: on older releases a connected channel keeps its old rules.")
    return t("A running gateway picks it up within seconds.")
