"""Valid configs that do not do what their authors meant."""

from collections.abc import Iterator
from typing import Any

from botcmds.base.chat import ChatType
from botcmds.base.durations import DAY_MINUTES, format_minutes, typed_minutes
from botcmds.base.i18n import t
from botcmds.base.text import Text
from botcmds.openclaw.channels import CHANNEL_NICKNAMES
from botcmds.openclaw.config.load import section
from botcmds.openclaw.config.validation import Finding
from botcmds.openclaw.policy.resolve import LEGACY_KEY, Policy, ResetMode, layers_for, resolve_policy
from botcmds.openclaw.releases import ReleaseTraits


def target_of(key: str | None, chat_type: ChatType) -> str:
    """What `/session policy set` calls the block that decides this type of chat."""
    if key and key.startswith("session.resetByChannel."):
        return key.rpartition(".")[2]
    return "dm" if chat_type is ChatType.DIRECT else chat_type.value


def _make_idle(policy: Policy, chat_type: ChatType, minutes: int | None) -> Text:
    rule = f"{target_of(policy.mode_key, chat_type)} idle {typed_minutes(minutes or 7 * DAY_MINUTES)}"
    return t("`/session policy set {rule}`", rule=rule)


def find_traps(
    traits: ReleaseTraits,
    session: dict[str, Any],
    channel: str,
    chat_type: ChatType,
    *,
    has_threads: bool = True,
) -> list[Finding]:
    policy = resolve_policy(traits, session, channel, chat_type)
    return [
        *_in_this_rule(traits, policy, chat_type),
        *_between_layers(traits, session, channel, chat_type, has_threads),
        *_ignored_keys(traits, session, channel),
    ]


def _in_this_rule(traits: ReleaseTraits, policy: Policy, chat_type: ChatType) -> Iterator[Finding]:
    hour, idle, key = f"{policy.at_hour:02}:00", policy.idle_minutes, policy.mode_key
    if policy.mode_is_implied:
        text = t("`{key}` has no `mode`, which means daily at {hour}.", key=key, hour=hour)
        command = _make_idle(policy, chat_type, idle)
        fix = command if key == LEGACY_KEY else t('Add `mode: "idle"` there, or: {command}', command=command)
        yield Finding("block-without-mode", text, fix)
    if policy.mode == ResetMode.DAILY and idle and idle >= DAY_MINUTES:
        text = t(
            "The idle limit of {idle} never gets to matter: the daily reset comes first, every day.",
            idle=format_minutes(idle),
        )
        yield Finding("idle-behind-daily", text, _make_idle(policy, chat_type, idle))
    if policy.mode == ResetMode.IDLE and policy.idle_key is None:
        if traits.bare_idle_minutes:
            text = t(
                "`{key}` has no `idleMinutes`, which on this release means {idle}.",
                key=key,
                idle=format_minutes(idle or 0),
            )
        else:
            text = t("`{key}` has no `idleMinutes`, so on this release it never expires.", key=key)
        yield Finding("idle-without-minutes", text, _make_idle(policy, chat_type, None))
    if policy.mode == ResetMode.NONE and idle and policy.idle_key == key:
        text = t("Mode `none` ignores the `idleMinutes` in `{key}`.", key=policy.idle_key)
        yield Finding("idle-ignored", text, _make_idle(policy, chat_type, idle))


def _between_layers(
    traits: ReleaseTraits, session: dict[str, Any], channel: str, chat_type: ChatType, has_threads: bool
) -> Iterator[Finding]:
    layers = layers_for(traits, session, channel, chat_type)
    hidden = [block.key for block in (layers.type, layers.general, layers.legacy) if block]
    if layers.channel:
        if hidden:
            text = t(
                "`{key}` replaces `{hidden}` entirely on this channel.",
                key=layers.channel.key,
                hidden=", ".join(hidden),
            )
            yield Finding("channel-hides-rest", text, t("Remove that block, or put the whole rule in it."))
        return
    policies = {kind: resolve_policy(traits, session, channel, kind) for kind in ChatType}
    here, thread = policies[chat_type], policies[ChatType.THREAD]
    relaxed = [
        policy
        for policy in (policies[ChatType.GROUP], policies[ChatType.DIRECT])
        if policy.mode != ResetMode.DAILY
    ]
    if thread.mode == ResetMode.DAILY and relaxed and has_threads:
        fix = _make_idle(thread, ChatType.THREAD, relaxed[0].idle_limit)
        hour = f"{thread.at_hour:02}:00"
        if thread.mode_key == "session.resetByType.thread":
            text = t(
                "Topics and threads still reset daily at {hour}, because of `{key}`.",
                hour=hour,
                key=thread.mode_key,
            )
            yield Finding("thread-still-daily", text, fix)
        else:
            text = t(
                "Topics and threads do not inherit the group or DM rule: they reset daily at {hour}.",
                hour=hour,
            )
            yield Finding("thread-not-inheriting", text, fix)
    inherits_idle = layers.type and here.idle_key not in (None, layers.type.key)
    if inherits_idle and here.mode == ResetMode.DAILY and (here.idle_minutes or 0) < DAY_MINUTES:
        text = t("Besides the daily reset, this chat inherits the idle limit in `{key}`.", key=here.idle_key)
        rule = f"{target_of(None, chat_type)} daily {here.at_hour}"
        yield Finding("idle-inherited", text, t("`/session policy set {rule}`", rule=rule))


def _ignored_keys(traits: ReleaseTraits, session: dict[str, Any], channel: str) -> Iterator[Finding]:
    for name in section(session, "resetByChannel"):
        plain = name.strip().lower()
        if name != channel and CHANNEL_NICKNAMES.get(plain, plain) == channel:
            text = t("`{key}` matches no channel, so it is ignored.", key=f"session.resetByChannel.{name}")
            yield Finding("channel-key-ignored", text, t("Rename it to `{name}`.", name=channel))
    if len(traits.direct_keys) > 1 and section(session, "resetByType").keys() >= set(traits.direct_keys):
        text = t("`session.resetByType.dm` is ignored, because `direct` exists.")
        yield Finding("dm-key-ignored", text, t("Move what you need into `direct`, and remove `dm`."))
