"""Phrases that several commands share."""

from collections.abc import Sequence

from botcmds.base.chat import ChatType
from botcmds.base.durations import format_minutes
from botcmds.base.i18n import current_language, t
from botcmds.base.reply import MAX_BUTTON_BYTES, Button
from botcmds.base.text import Text, code, join, plain
from botcmds.core.call import Call
from botcmds.core.conversation import Conversation
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.config.validation import Finding
from botcmds.openclaw.policy.resolve import LEGACY_KEY, Policy
from botcmds.sessions.timeouts import Timeout

EFFECTIVELY_NEVER_MINUTES = 10 * 365 * 24 * 60
_EDITS = ("/session policy set ", "/session policy preset ")


def name_channel(channel: str) -> Text:
    local_names = channel_named(channel).local_names if current_language() == "zh" else ()
    return plain(local_names[0] if local_names else channel.capitalize())


def name_type(chat_type: ChatType) -> Text:
    return {ChatType.DIRECT: t("DM"), ChatType.GROUP: t("group"), ChatType.THREAD: t("thread")}[chat_type]


def name_place(conversation: Conversation) -> Text:
    channel = channel_named(conversation.chat.channel)
    is_topic = conversation.type is ChatType.THREAD and channel.calls_threads_topics
    return t("topic") if is_topic else name_type(conversation.type)


def describe_daily(hour: int) -> Text:
    return t("daily at {hour}", hour=f"{hour:02}:00")


def describe_idle(minutes: int) -> Text:
    if minutes >= EFFECTIVELY_NEVER_MINUTES:
        return t("effectively never (idle for {years} years)", years=minutes // (365 * 24 * 60))
    return t("after {span} idle", span=format_minutes(minutes))


def describe_timeout(call: Call, timeout: Timeout) -> Text:
    values = {
        "rule": describe_idle(timeout.minutes),
        "who": code(timeout.set_by),
        "when": call.when(timeout.set_at),
    }
    if call.conversation.room.thread and not timeout.thread:
        return t("{rule}, set for the whole group by {who}, {when}", **values)
    return t("{rule}, set by {who}, {when}", **values)


def describe_rule(policy: Policy) -> Text:
    daily = describe_daily(policy.at_hour) if policy.mode == "daily" else Text()
    idle = describe_idle(policy.idle_limit) if policy.idle_limit else Text()
    return join(t(", or "), [daily, idle]) or t("no automatic reset")


def describe_compaction_ahead(messages: int) -> Text:
    if messages == 1:
        return t("🗜️ With the next message, older ones will probably be summarised")
    return t("🗜️ About {count} messages until older ones are summarised", count=messages)


def name_source(block: str | None, field: str = "") -> Text:
    """The config key behind a value."""
    if block is None:
        return t("the built-in default")
    return code(f"{block}.{field}" if field and block != LEGACY_KEY else block)


def rule_lines(policy: Policy) -> list[Text]:
    """The rule in effect, with the key or the default behind each of its values."""
    is_daily = policy.mode == "daily"
    borrows_idle = policy.idle_limit and policy.idle_key != policy.mode_key
    own = describe_daily(policy.at_hour) if is_daily and borrows_idle else describe_rule(policy)
    lines = [t("Rule: {rule}, from {source}", rule=own, source=name_source(policy.mode_key))]
    if is_daily and policy.hour_key != policy.mode_key:
        lines.append(t("The hour is from {source}.", source=name_source(policy.hour_key, "atHour")))
    if policy.idle_limit and borrows_idle:
        span, source = format_minutes(policy.idle_limit), name_source(policy.idle_key, "idleMinutes")
        lines.append(t("Idle limit: {span}, from {source}", span=span, source=source))
    return lines


def fix_line(fix: Text, *, in_group: bool) -> Text:
    """Most of a group cannot edit the config, and should know whom to ask."""
    if in_group and "/session policy set" in str(fix):
        return t("Fix, for the owner: {fix}", fix=fix)
    return t("Fix: {fix}", fix=fix)


def fix_buttons(call: Call, findings: Sequence[Finding]) -> list[Button]:
    """For the owner: the first fix that is an edit of the rules, which botcmds previews."""
    commands = (span.text for finding in findings for span in finding.fix.spans if span.is_code)
    edits = (each for each in commands if each.startswith(_EDITS) and len(each.encode()) <= MAX_BUTTON_BYTES)
    command = next(edits, None)
    return [Button(t("Change the rule"), command)] if command and call.is_owner else []


def finding_lines(finding: Finding, *, in_group: bool = False) -> list[Text]:
    return [
        plain("• ") + finding.text + " " + code(f"[{finding.id}]"),
        fix_line(finding.fix, in_group=in_group),
    ]


def format_count(count: int) -> str:
    """`41k`: a size to take in at a glance."""
    return (
        str(count) if count < 1000 else f"{count / 1e6:.3g}M" if count >= 999_500 else f"{count / 1000:.0f}k"
    )
