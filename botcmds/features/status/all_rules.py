"""The reset rules of the whole assistant, and what the presets would avoid in them."""

import math

from botcmds.base.chat import ChatType
from botcmds.base.durations import DAY_MINUTES
from botcmds.base.i18n import t
from botcmds.base.text import Text, code, excerpt, join
from botcmds.openclaw.config.accounts import configured_channels
from botcmds.openclaw.config.load import items
from botcmds.openclaw.config.validation import Finding
from botcmds.openclaw.policy.plan import OTHER_CHANNELS, ruled_channels
from botcmds.openclaw.policy.resolve import Policy
from botcmds.openclaw.view import ValidatedConfig
from botcmds.sessions.describe import EFFECTIVELY_NEVER_MINUTES, describe_rule, name_channel, name_type

_DEFAULT_TRIGGERS = ["/new", "/reset"]
_TRIGGERS_SHOWN = 10


def rule_overview(validated: ValidatedConfig) -> list[Text]:
    """The rule of each type of chat, each channel that has its own, and the words that reset."""
    types_by_rule: dict[Text, list[Text]] = {}
    for kind in ChatType:
        rule = describe_rule(_policy(validated, OTHER_CHANNELS, kind))
        types_by_rule.setdefault(rule, []).append(name_type(kind))
    lines = [
        t("Resets ({places}): {rule}", places=join(t(", "), kinds), rule=rule)
        for rule, kinds in types_by_rule.items()
    ]
    lines += [
        t(
            "{channel} has its own rule for all its chats: {rule}",
            channel=name_channel(channel),
            rule=describe_rule(_policy(validated, channel, ChatType.DIRECT)),
        )
        for channel in ruled_channels(validated.session)
    ]
    words = (code(excerpt(word, 30)) for word in reset_triggers(validated)[:_TRIGGERS_SHOWN])
    return [*lines, t("Words that reset a chat at once: {words}", words=join(t(", "), words))]


def reset_triggers(validated: ValidatedConfig) -> list[str]:
    return [str(word) for word in items(validated.session, "resetTriggers")] or _DEFAULT_TRIGGERS


def rule_warnings(validated: ValidatedConfig) -> list[Finding]:
    """Only for the channels in use. One whose own rule hides the rest needs that rule changed."""
    own_rules = ruled_channels(validated.session)
    in_use = [name if name in own_rules else OTHER_CHANNELS for name in configured_channels(validated.data)]
    found = []
    for channel in dict.fromkeys(in_use or [OTHER_CHANNELS]):
        kept = {kind: _minutes_kept(_policy(validated, channel, kind)) for kind in ChatType}
        is_own, group = channel in own_rules, kept[ChatType.GROUP]
        where = t("On {channel}:", channel=name_channel(channel)) if is_own else Text()
        if never := [name_type(kind) for kind, minutes in kept.items() if minutes == math.inf]:
            text = t(
                "Some chats never reset ({places}), so their messages cost more and more.",
                places=join(t(", "), never),
            )
            command = f"set {channel} idle 7d" if is_own else "preset personal"
            found.append(
                Finding("never-resets", join(" ", [where, text]), code(f"/session policy {command}"))
            )
        elif group > DAY_MINUTES and group >= kept[ChatType.DIRECT]:
            text = t("Groups are kept as long as DMs, so old chatter crowds out what matters.")
            command = f"set {channel} idle 1d" if is_own else "set group idle 2h"
            found.append(
                Finding("group-like-dm", join(" ", [where, text]), code(f"/session policy {command}"))
            )
    return found


def _policy(validated: ValidatedConfig, channel: str, kind: ChatType) -> Policy:
    return validated.rule_for(channel, kind)[0]


def _minutes_kept(policy: Policy) -> float:
    """The longest silence that a conversation can outlast."""
    idle = policy.idle_limit or math.inf
    if policy.mode == "daily":
        return min(idle, DAY_MINUTES)
    return math.inf if idle >= EFFECTIVELY_NEVER_MINUTES else idle
