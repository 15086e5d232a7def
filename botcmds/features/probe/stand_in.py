"""What makes a scratch session stand in for a chat: a key of the same shape, and the same model."""

import re
import secrets
from dataclasses import dataclass

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.core.conversation import Conversation
from botcmds.openclaw.channels.keys import PEER_KEY, PROBE_MARKER, is_room, topic_peer
from botcmds.openclaw.config.accounts import roster
from botcmds.openclaw.config.load import dig, section
from botcmds.openclaw.policy.history_limit import HistoryLimit, history_limit
from botcmds.openclaw.view import View

MEMORY_TEST_MARKER = PROBE_MARKER + "memory-"
"""The bridge's plugin lets a session whose key has this read memory, and notes and blocks its other calls."""


@dataclass(frozen=True)
class StandIn:
    view: View
    conversation: Conversation
    model: str | None
    model_key: str
    """The config key, or the chat command, that chose the model."""
    overrides: dict[str, str]
    """What this chat has chosen for itself, as `sessions.patch` takes it."""


def stand_in_for(view: View, conversation: Conversation) -> StandIn:
    model, model_key, is_own = _model(view, conversation)
    thinking = conversation.entry.thinking_level if conversation.entry else None
    overrides = {"model": model if is_own else None, "thinkingLevel": thinking}
    chosen = {name: str(value) for name, value in overrides.items() if value}
    return StandIn(view, conversation, model, model_key, chosen)


def limit_of(view: View, conversation: Conversation, key: str) -> HistoryLimit | None:
    return history_limit(view.traits, view.data, key, conversation.chat.account)


def scratch_key(view: View, conversation: Conversation, turns: int, marker: str = PROBE_MARKER) -> str:
    """A key of the same shape as the chat's own, so that OpenClaw gives it the same limit."""
    name, agent, chat = marker + secrets.token_hex(6), conversation.agent, conversation.chat
    limit = limit_of(view, conversation, conversation.key)
    shape = PEER_KEY.fullmatch(conversation.key)
    if shape is None or (chat.is_group and not is_room(conversation.key)):
        return f"agent:{agent}:group:{name}" if chat.is_group else f"agent:{agent}:{name}"
    # A limit for one person needs their id at the end, which leaves the account's place for the name.
    keys = [f"{shape[1]}:{name}", f"agent:{agent}:{chat.channel}:{name}:direct:{shape[2]}"]
    if key := next((key for key in keys if limit_of(view, conversation, key) == limit), None):
        return key
    either = (limit, limit_of(view, conversation, keys[0]))
    if all(each is None or each.first_turn_leaves_at > turns for each in either):
        return keys[0]
    lines = [t("This release cannot give a test conversation your personal history limit, so I ran nothing.")]
    if limit:
        turn = limit.first_turn_leaves_at
        lines.append(
            t("By `{key}` the first message is no longer sent from turn {turn}.", key=limit.key, turn=turn)
        )
    raise Problem(*lines, finding="limit-not-reproducible")


def _model(view: View, conversation: Conversation) -> tuple[str | None, str, bool]:
    """The model, what chose it, and whether a scratch session has to be told."""
    chat, agent = conversation.chat, conversation.agent
    entry = conversation.entry
    parent_key = (entry and entry.parent_key) or re.sub(r":(?:topic|thread):.+", "", conversation.key)
    for each in (entry, conversation.store.get(parent_key)):
        if each and each.chosen_model:
            return each.chosen_model, "/model", True
    by_chat = section(view.data, "channels", "modelByChannel", chat.channel)
    names = (topic_peer(chat.id, chat.thread or ""), chat.thread, chat.id, f"{chat.channel}:{chat.id}", "*")
    if name := next((name for name in names if name in by_chat), None):
        return str(by_chat[name]), f"channels.modelByChannel.{chat.channel}.{name}", True
    key = "agents.defaults.model"
    if dig(roster(view.data), agent, "model"):
        is_keyed = dig(view.data, "agents", "entries")
        key = f"agents.entries.{agent}.model" if is_keyed else "agents.list[].model"
    chosen = view.agent_setting(agent, "model")
    return (
        (chosen, key, False) if isinstance(chosen, str) else (dig(chosen, "primary"), f"{key}.primary", False)
    )
