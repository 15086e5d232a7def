"""This very chat under another key: after a change of `dmScope` or of a binding, or a topic stored twice."""

from collections.abc import Iterator
from contextlib import suppress

from botcmds.base.durations import DAY, MINUTE
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.features.why.evidence import Evidence
from botcmds.features.why.finding import Finding, Reason, Weight
from botcmds.features.why.remedies import look_it_up
from botcmds.openclaw.channels import channel_named, derive
from botcmds.openclaw.channels.generic import without_kind
from botcmds.openclaw.channels.keys import agent_of, is_personal, room_of
from botcmds.openclaw.config.load import section
from botcmds.openclaw.stores.base import Store
from botcmds.sessions import advice

_DM_SCOPES = ("main", "per-peer", "per-channel-peer", "per-account-channel-peer")
_MESSAGES_READ = 30
_FORGOTTEN_AFTER = 30 * DAY
_RECENT_KEYS = 200
_SAME_TOPIC_WITHIN = 5 * MINUTE


def find(evidence: Evidence) -> Iterator[Finding]:
    yield from _dm_scope(evidence)
    yield from _binding(evidence)
    yield from _split_topic(evidence)


def _dm_scope(evidence: Evidence) -> Iterator[Finding]:
    call, view = evidence.call, evidence.call.view
    if call.chat.is_group:
        return
    keys: set[str] = set()
    for scope in _DM_SCOPES:
        config = {**view.data, "session": {**section(view.data, "session"), "dmScope": scope}}
        with suppress(Problem):
            keys.update(derive(view.traits, config, call.chat, call.request.sender).keys)
    used = ((_last_used(evidence, evidence.store, key), key) for key in keys - {call.conversation.key})
    at, key = max(used, default=(0, ""))
    if not at:
        return
    lines = [
        t("This chat's earlier conversation, last used {when}, is stored apart.", when=call.when(at)),
        t("A change of `session.dmScope` gave the chat another one. Nothing was deleted."),
    ]
    title, felt_at = t("a change of how private chats are kept"), evidence.felt_after(at)
    if evidence.began < at:
        # The chat is back in the conversation that it had before, so the change has been undone.
        yield Finding(Reason.DM_SCOPE, Weight.POSSIBLE, title, lines, look_it_up(), felt_at)
        return
    undo = advice.separate_dms if is_personal(key) else advice.share_dms
    fix = (undo(call) if call.is_private else None) or t("Say again what it needs to know.")
    lines += [look_it_up()] if call.is_private else []
    yield Finding(Reason.DM_SCOPE, Weight.LOSS, title, lines, fix, felt_at)


def _binding(evidence: Evidence) -> Iterator[Finding]:
    call, own = evidence.call, evidence.call.conversation
    if not agent_of(own.key) or (own.is_shared and call.chat.is_group):
        return
    used = [(0, "")]
    for agent in set(call.view.agents()) - {own.agent}:
        with suppress(Problem):
            key = own.key.replace(f"agent:{own.agent}:", f"agent:{agent}:", 1)
            used.append((_last_used(evidence, call.view.store(agent), key), agent))
    at, agent = max(used)
    if not at:
        return
    lines = [
        t("Until {when}, another agent answered here, and it keeps that conversation.", when=call.when(at))
    ]
    if call.is_private:
        lines.append(t("`bindings` now gives this chat to `{new}`, not `{old}`.", new=own.agent, old=agent))
    fix = t("Say it again, or have the owner change `bindings` back.")
    yield Finding(Reason.BINDING, Weight.LOSS, t("a change of agent"), lines, fix, evidence.felt_after(at))


def _last_used(evidence: Evidence, store: Store, key: str) -> int:
    """When this chat last wrote into that conversation. 0 if never, or if a reset has come since anyway."""
    call, chat, entry = evidence.call, evidence.call.chat, store.get(key)
    if entry is None or entry.is_blank:
        return 0
    route, person = entry.route, call.request.sender.id
    # Another of the assistant's bots in the same group, or with the same person, is another chat.
    if route.channel == chat.channel and route.account != chat.account:
        return 0
    said = [
        each
        for each in store.messages(store.current(entry), _MESSAGES_READ, newest_first=True)
        if each.is_said
    ]
    if not (chat.is_group or is_personal(key)):
        address = without_kind(route.address.removeprefix(f"{chat.channel}:"))
        is_last_writer = (route.channel, address) == (chat.channel, person)
        said = [each for each in said if each.sender_id == person or (is_last_writer and not each.sender_id)]
    at = next((each.at or entry.last_message_at for each in said), 0)
    is_news = call.now - _FORGOTTEN_AFTER < evidence.felt_after(at) and at <= call.now
    return at if is_news and not any(reset.at > at for reset in evidence.sight.resets) else 0


def _split_topic(evidence: Evidence) -> Iterator[Finding]:
    call, store, own = evidence.call, evidence.store, evidence.call.conversation.key
    room = room_of(own)
    if not (room and room.thread):
        return
    known = {each.lower() for each in (call.chat.thread, call.chat.thread_alias) if each} - {room.thread}
    others = [own.replace(room.thread, each) for each in known]
    for key in others or [key for _, key in store.recent(None, _RECENT_KEYS)]:
        other = room_of(key)
        if not (other and other.thread and key == own.replace(room.thread, other.thread)):
            continue
        if not channel_named(room.channel).may_be_one_topic(room.thread, other.thread) or not (
            entry := store.get(key)
        ):
            continue
        first = next((each.at for each in store.messages(store.current(entry), 1)), None)
        if first and (known or abs(first - evidence.began) <= _SAME_TOPIC_WITHIN):
            title = t("a topic split in two")
            lines = [t("OpenClaw has stored it as two conversations, under the topic's two ids.")]
            fix = advice.share_topics(call) or t("Update OpenClaw.")
            title = title if known else t("what looks like {cause}", cause=title)
            felt_at = max(entry.last_message_at, evidence.last_asked_at or 0)
            yield Finding(Reason.TOPIC_SPLIT, Weight.LOSS, title, lines, fix, felt_at)
            return
