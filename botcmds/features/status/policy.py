"""/session policy: the layers of rules, which one wins, and their traps."""

from dataclasses import replace

from botcmds.base.i18n import t
from botcmds.base.reply import Reply
from botcmds.base.text import Text, code, join, plain
from botcmds.core.call import Call
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.policy.queue import Queue, resolve_queue
from botcmds.openclaw.policy.resolve import ResetBlock, ResetMode, layers_for, resolve_policy
from botcmds.openclaw.releases import version_text
from botcmds.sessions.describe import (
    describe_idle,
    describe_rule,
    describe_timeout,
    finding_lines,
    fix_buttons,
    name_place,
    name_source,
)
from botcmds.sessions.describe_queue import describe_queue_mode
from botcmds.sessions.forecast import (
    Forecast,
    NoRule,
    findings_of,
    forecast_here,
)

_WINS, _ADDS, _SHADOWED, _UNSET = "✅ ", "➕ ", "🚫 ", "▫️ "


async def policy(call: Call) -> Reply:
    try:
        forecast = await forecast_here(call)
    except NoRule as no_rule:
        # Reporting what is wrong with the rules is this command's job, done.
        return Reply(no_rule.reply(trusted=False).lines, data={"findings": no_rule.findings})
    timeout = forecast.timeout
    rule, own = describe_rule(forecast.policy), []
    if timeout:
        line = t("This chat: {timeout}", timeout=describe_timeout(call, timeout))
        if cause := forecast.not_enforced:
            own = [plain("⚠️ ") + line, t("It is not being enforced: {cause}.", cause=cause)]
        else:
            rule, own = (
                describe_rule(replace(forecast.policy, mode=_mode(forecast), idle_minutes=timeout.minutes)),
                [plain(_WINS) + line],
            )
    findings = [each for each in findings_of(call.view, forecast) if each.id != "timeout-not-enforced"]
    queue = resolve_queue(
        forecast.traits, forecast.validated.data, call.chat.channel, forecast.conversation.entry
    )
    version = version_text(call.view.version) if call.view.version else t("of unknown release")
    lines = [
        t("📋 Rule for this {place}: {rule}", place=name_place(forecast.conversation), rule=rule),
        *own,
        *_layer_lines(forecast, has_own=timeout is not None),
        _queue_line(call, queue),
        t("OpenClaw {version} · {zone}", version=version, zone=call.view.zone),
    ]
    if findings:
        lines += [Text(), t("⚠️ Traps")]
        lines += [line for each in findings for line in finding_lines(each, in_group=call.chat.is_group)]
    data: dict[str, object] = {"findings": [finding.id for finding in findings]}
    return Reply(lines, buttons=fix_buttons(call, findings), data=data)


def _queue_line(call: Call, queue: Queue) -> Text:
    mode = "followup" if channel_named(call.chat.channel).holds_messages else queue.mode
    line = t(
        "A message sent during a reply {effect}.",
        effect=describe_queue_mode(mode),
    )
    setting = t("(`{mode}`, from {source})", mode=queue.mode, source=name_source(queue.key))
    return t("{first} {second}", first=line, second=setting) if mode == queue.mode else line


def _mode(forecast: Forecast) -> ResetMode:
    return ResetMode.DAILY if forecast.policy.mode == ResetMode.DAILY else ResetMode.IDLE


def _layer_lines(forecast: Forecast, *, has_own: bool) -> list[Text]:
    conversation, policy = forecast.conversation, forecast.policy
    where = (conversation.chat.channel, conversation.type)
    layers = layers_for(forecast.traits, forecast.validated.session, *where)
    is_daily = policy.mode == "daily"
    contributing = {
        policy.mode_key,
        policy.idle_key if policy.idle_limit else "",
        policy.hour_key if is_daily else "",
    }
    if has_own and not is_daily:
        contributing = set()
    winner = "" if has_own else policy.mode_key

    def line(label: Text, key: str | None, content: Text) -> Text:
        if key == winner:
            mark, role = _WINS, t("wins")
        else:
            mark, role = (_ADDS, t("fills in")) if key in contributing else (_SHADOWED, t("shadowed"))
        return plain(mark) + t("{layer}: {content} ({role})", layer=label, content=content, role=role)

    named = [(t("Channel"), layers.channel), (t("Type"), layers.type), (t("Global"), layers.general)]
    named += [(t("Old global"), layers.legacy)] if layers.legacy else []
    lines = [
        line(label, block.key, _content(block))
        if block
        else plain(_UNSET) + t("{layer}: not set", layer=label)
        for label, block in named
    ]
    return [*lines, line(t("Default"), None, describe_rule(resolve_policy(forecast.traits, {}, *where)))]


def _content(block: ResetBlock) -> Text:
    fields = block.fields
    parts = [
        code(fields["mode"]) if "mode" in fields else Text(),
        plain(f"{int(fields['atHour']):02}:00") if "atHour" in fields else Text(),
        describe_idle(int(fields["idleMinutes"])) if "idleMinutes" in fields else Text(),
    ]
    return code(block.key) + " " + (join(", ", parts) or code("{}"))
