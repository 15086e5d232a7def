"""/session policy: the layers of rules, which one wins, and their traps."""

from dataclasses import replace

from botcmds.call import Call
from botcmds.commands.timeout import describe_timeout
from botcmds.i18n import t
from botcmds.openclaw.policy import Block, layers_for, resolve_policy
from botcmds.openclaw.queue import resolve_queue
from botcmds.openclaw.releases import version_text
from botcmds.outlook import NoRule, Outlook, findings_of, look, own_timeout
from botcmds.reply import Reply
from botcmds.text import Text, code, join, plain
from botcmds.timeouts import why_not_enforced
from botcmds.wording import describe_idle, describe_rule, finding_lines, name_place, name_source

_WINS, _ADDS, _SHADOWED, _UNSET = "✅ ", "➕ ", "🚫 ", "▫️ "


async def policy(call: Call) -> Reply:
    try:
        outlook = look(call.view, call.conversation, call.now)
    except NoRule as no_rule:
        # Reporting what is wrong with the rules is this command's job, done.
        return Reply(no_rule.reply(trusted=False).lines, data={"findings": no_rule.findings})
    timeout = own_timeout(call.app.db, outlook)
    rule, own = describe_rule(outlook.policy), []
    if timeout:
        line = t("This chat: {timeout}", timeout=describe_timeout(call, timeout))
        if cause := await why_not_enforced(call.app):
            own = [plain("⚠️ ") + line, t("It is not being enforced: {cause}.", cause=cause)]
        else:
            rule, own = (
                describe_rule(replace(outlook.policy, mode=_mode(outlook), idle_minutes=timeout.minutes)),
                [plain(_WINS) + line],
            )
    findings = findings_of(call.view, outlook)
    queue = resolve_queue(outlook.rules, outlook.checked.data, call.chat.channel, outlook.conversation.entry)
    version = version_text(call.view.version) if call.view.version else t("of unknown release")
    lines = [
        t("📋 Rule for this {place}: {rule}", place=name_place(outlook.conversation), rule=rule),
        *own,
        *_layer_lines(outlook, has_own=timeout is not None),
        t("Queue: `{mode}`, from {source}", mode=queue.mode, source=name_source(queue.key)),
        t("OpenClaw {version} · {zone}", version=version, zone=call.view.zone),
    ]
    if findings:
        lines += [Text(), t("⚠️ Traps")]
        lines += [line for each in findings for line in finding_lines(each, in_group=call.chat.is_group)]
    return Reply(lines, data={"findings": [finding.id for finding in findings]})


def _mode(outlook: Outlook) -> str:
    return "daily" if outlook.policy.mode == "daily" else "idle"


def _layer_lines(outlook: Outlook, *, has_own: bool) -> list[Text]:
    conversation, policy = outlook.conversation, outlook.policy
    where = (conversation.chat.channel, conversation.type)
    layers = layers_for(outlook.rules, outlook.checked.session, *where)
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
    return [*lines, line(t("Default"), None, describe_rule(resolve_policy(outlook.rules, {}, *where)))]


def _content(block: Block) -> Text:
    fields = block.fields
    parts = [
        code(fields["mode"]) if "mode" in fields else Text(),
        plain(f"{int(fields['atHour']):02}:00") if "atHour" in fields else Text(),
        describe_idle(int(fields["idleMinutes"])) if "idleMinutes" in fields else Text(),
    ]
    return code(block.key) + " " + (join(", ", parts) or code("{}"))
