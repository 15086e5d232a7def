"""What was said in another conversation. Only the owner's DM hears of another chat."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from botcmds.base.chat import ChatType
from botcmds.base.durations import HOUR, MINUTE
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.text import Text
from botcmds.core.access import owners
from botcmds.features.why.evidence import Evidence
from botcmds.features.why.finding import RECENT, Finding, Reason, Weight
from botcmds.features.why.remedies import look_it_up
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.channels.generic import without_kind
from botcmds.openclaw.channels.keys import PEER_KEY, THREAD_MARK, is_chat_key, is_personal, is_room, room_of
from botcmds.openclaw.stores.base import Entry, Store
from botcmds.openclaw.traces.state import job_target
from botcmds.sessions import advice
from botcmds.sessions.describe import name_channel
from botcmds.sessions.feed import stores

_RECENT_KEYS = 200
_CHATS_OPENED = 5
_MESSAGES_READ = 30
_YOUNG_THREAD = 10
"""After so many messages a thread has a history of its own."""


def find(evidence: Evidence) -> Iterator[Finding]:
    yield from _thread_parent(evidence)
    yield from _errands(evidence)
    if not evidence.call.is_private:
        return
    found: list[Finding] = []
    for store in stores(evidence.call.view):
        with suppress(Problem):
            found += [*_own_rooms(evidence, store), *_other_channels(evidence, store)]
    yield from sorted(found, key=lambda finding: finding.felt_at or 0)[-1:]


def _recent_keys(evidence: Evidence, store: Store, person: str | None = None) -> list[str]:
    now, own = evidence.call.now, evidence.call.conversation.key
    return [key for at, key in store.recent(person, _RECENT_KEYS) if now - RECENT <= at <= now and key != own]


def _own_rooms(evidence: Evidence, store: Store) -> Iterator[Finding]:
    call = evidence.call
    person, channel, own = call.request.sender.id, call.chat.channel, call.conversation.key
    keys = [
        key
        for key in _recent_keys(evidence, store, person)
        if (f":{channel}:" in key and is_room(key)) or key.startswith(own + THREAD_MARK)
    ]
    for key in keys[:_CHATS_OPENED]:
        if (entry := store.get(key)) is None or entry.is_blank:
            continue
        said = store.messages(store.current(entry), _MESSAGES_READ, newest_first=True)
        people = {message.sender_id for message in said} - {""} or set(filter(None, [entry.creator_id]))
        # Where OpenClaw names nobody, its chats are the owner's.
        if people and person not in people:
            continue
        at = next((each.at for each in said if each.sender_id == person and each.at), entry.last_message_at)
        room, reset = room_of(key), evidence.reset
        place = t("group") if room and not room.thread else t("topic")
        lines = [
            t(
                "You talked in a {place} {when}, and this chat does not share its history.",
                place=place,
                when=call.when(at),
            ),
            Text() if reset and reset.at > call.now - RECENT else t("Nothing was reset."),
        ]
        title, fix = t("a different conversation"), t("Ask there, or say it again here.")
        yield Finding(Reason.DIFFERENT_CONVERSATION, Weight.ELSEWHERE, title, lines, fix, at)
        return


def _other_channels(evidence: Evidence, store: Store) -> Iterator[Finding]:
    call, chat = evidence.call, evidence.call.chat
    keys = [key for key in _recent_keys(evidence, store) if is_chat_key(key) and not is_room(key)]
    entries = {key: entry for key, entry in store.many(keys[: 4 * _CHATS_OPENED]) if not entry.is_blank}
    channels = {key: _channel_of(key, entry) for key, entry in entries.items()}
    for key, entry in entries.items():
        channel, peer = channels[key], match[2] if (match := PEER_KEY.fullmatch(key)) else None
        if channel in ("", chat.channel) or not (peer or channel == "webchat"):
            continue
        named = owners(call.context.settings, call.view, channel, entry.route.account)
        # With no owner named there, a channel's only private chat is taken for the owner's.
        if peer and not (peer in named if named else list(channels.values()).count(channel) == 1):
            continue
        when = call.when(entry.last_message_at)
        if channel == "webchat":
            lines = [
                t("There was talk in OpenClaw's web chat {when}, in a conversation of its own.", when=when)
            ]
        else:
            lines = [
                t("There was a private chat on {channel} {when}.", channel=name_channel(channel), when=when)
            ]
        joining = advice.share_dms(call) if store is evidence.store and ":dashboard:" not in key else None
        if joining:
            lines.append(
                t("Because of `session.dmScope`, private chats on other channels are separate conversations.")
            )
        elif peer:
            lines.append(t("It is a separate conversation."))
        title, fix = t("a conversation on another channel"), joining or look_it_up()
        yield Finding(Reason.OTHER_CHANNEL, Weight.ELSEWHERE, title, lines, fix, entry.last_message_at)


def _channel_of(key: str, entry: Entry) -> str:
    word = key.split(":")[2] if is_personal(key) else "direct"
    if word not in ("direct", "dm"):
        return word
    return entry.route.channel or ("webchat" if ":dashboard:" in key else "")


def _thread_parent(evidence: Evidence) -> Iterator[Finding]:
    call, entry, store = evidence.call, evidence.entry, evidence.store
    if call.conversation.type is not ChatType.THREAD or evidence.reset or (entry and entry.is_forked):
        return
    keys: list[str] = []
    for thread in dict.fromkeys([None, channel_named(call.chat.channel).general_topic]):
        with suppress(Problem):
            outside = replace(call.chat, thread=thread, thread_alias=None)
            keys += call.view.derive(call.view.traits, outside, call.request.sender).keys
    own = [
        key
        for key in keys
        if key != call.conversation.key and (call.is_private or is_room(key) or is_personal(key))
    ]
    for _, parent in store.many(own):
        said = store.messages(store.current(parent), _MESSAGES_READ, newest_first=True)
        if not any(each.at and 0 <= evidence.began - each.at <= HOUR for each in said):
            continue
        weight = Weight.ELSEWHERE if evidence.sight.verbatim.count <= _YOUNG_THREAD else Weight.POSSIBLE
        line = t("This thread is a conversation of its own. It lacks what was said outside it just before.")
        fix = advice.share_topics(call) or t("Say again what it needs to know.")
        yield Finding(Reason.THREAD_PARENT, weight, t("a new thread"), [line], fix, evidence.began)
        return


def _errands(evidence: Evidence) -> Iterator[Finding]:
    """A scheduled job or a sub-agent that finished just before the last message here, or since."""
    call, store = evidence.call, evidence.store
    keys = [key for key in _recent_keys(evidence, store) if ":cron:" in key or ":subagent:" in key]
    moments, found = (call.now, evidence.last_asked_at or 0), {}
    for key, entry in store.many(keys):
        at = entry.last_message_at
        if not any(0 <= moment - at <= HOUR for moment in moments):
            continue
        if ":subagent:" in key and entry.spawned_by == call.conversation.key:
            line = t(
                "A sub-agent worked for this chat {when}. It got only its task, and only reported back.",
                when=call.when(at),
            )
            fix = t("Put what it needs to know into the task.")
            found[0] = Finding(
                Reason.SUB_AGENT, Weight.ELSEWHERE, t("work done by a sub-agent"), [line], fix, at
            )
        elif ":cron:" in key and _posts_here(evidence, key, entry) and not _was_copied(evidence, entry):
            line = t(
                "A scheduled job posted here {when}. That message is not in this conversation.",
                when=call.when(at),
            )
            fix = t("Reply to that message, or paste it, so that the assistant gets its words.")
            found[1] = Finding(
                Reason.SCHEDULED_JOB, Weight.LOSS, t("a scheduled job's message"), [line], fix, at
            )
    yield from found.values()


def _posts_here(evidence: Evidence, key: str, entry: Entry) -> bool:
    chat, route = evidence.call.chat, entry.route
    job = key.partition(":cron:")[2].partition(":")[0]
    channel, address = job_target(evidence.call.view, job) or (route.channel, route.address)
    place, _, topic = without_kind(address.removeprefix(f"{channel}:")).partition(":topic:")
    here = {(chat.id, chat.thread), (chat.thread, None)}
    return channel == chat.channel and (place, topic or route.thread) in here


def _was_copied(evidence: Evidence, job: Entry) -> bool:
    """Newer releases add what a job posts to the chat's own conversation."""
    last = evidence.store.messages(evidence.store.current(job), 1, newest_first=True)
    if not last or last[0].is_user:
        return True  # It posted nothing.
    since = (last[0].at or job.last_message_at) - MINUTE
    after = [each for each in reversed(evidence.sight.history.latest) if (each.at or 0) >= since]
    return any(each.text == last[0].text and (each.at or 0) <= since + 2 * MINUTE for each in after)
