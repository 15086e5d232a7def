"""How to stand in for a chat: its agent, model, history limit and workspace files."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.core.conversation import Conversation
from botcmds.features.probe.results import Arm, Run
from botcmds.features.probe.script import Script
from botcmds.features.probe.spellings import HAN
from botcmds.openclaw.channels.keys import PEER_KEY, PROBE_MARKER, is_room, topic_peer
from botcmds.openclaw.config.accounts import roster
from botcmds.openclaw.config.load import dig, section
from botcmds.openclaw.memory.files import (
    PROFILE_NAME,
    MemoryFile,
    Obstacle,
    file_cap,
    find_memory,
    find_profile,
    loads_memory,
    read_text,
)
from botcmds.openclaw.policy.history_limit import HistoryLimit, history_limit
from botcmds.openclaw.releases import version_text
from botcmds.openclaw.view import View

"""The bridge's plugin takes tools away from any session whose key has this."""

_BASE_PROMPT_TOKENS = 4000
_REPLY_TOKENS = 250
_LONGEST_SETTING = 60
_PAID_OUTCOMES = ("", "timeout", "empty")
"""The values of `Turn.error` for which the model has read the request."""


@dataclass(frozen=True)
class Workspace:
    memory: str
    """As much of MEMORY.md as this chat is given."""
    others: dict[str, str]
    """The same for the other files, by name."""
    one_arm_because: str

    @property
    def text(self) -> str:
        return "\n".join([self.memory, *self.others.values()])

    @property
    def without_memory(self) -> str:
        """OpenClaw can only leave out all the files at once, so the others are handed back as text."""
        return "\n\n".join(f"## {name}\n{text}" for name, text in self.others.items())


@dataclass(frozen=True)
class Plan:
    view: View
    conversation: Conversation
    workspace: Workspace
    run: Run
    keys: list[str]
    """A scratch session for each arm."""
    overrides: dict[str, str]
    """What this chat has chosen for itself, as `sessions.patch` takes it."""

    def estimate_tokens(self) -> int:
        """For every turn of every arm, read and written."""
        return round(self._estimate_arm(self.run.script.turns) * len(self.keys), -3)

    def spent_tokens(self) -> int:
        """So far: what the gateway reports or, as not every provider tells, the estimate if that is more."""
        spent = 0
        for arm in self.run.arms:
            sent = sum(turn.error in _PAID_OUTCOMES for turn in arm.turns)
            is_cut_off = self.run.was_stopped and not (arm.is_finished or arm.failed_turn)
            spent += max(arm.tokens, self._estimate_arm(min(sent + is_cut_off, self.run.script.turns)))
        return spent

    def _estimate_arm(self, turns: int) -> int:
        script, limit = self.run.script, self.run.limit
        turn = _tokens(script.padded(2, script.question(2))) + _REPLY_TOKENS
        base = _BASE_PROMPT_TOKENS + _tokens(self.workspace.text + script.opening)
        earlier = (limit.kept(count) if limit else count for count in range(turns))
        return sum(base + turn * (count + 1) for count in earlier)


def read_workspace(view: View, conversation: Conversation) -> Workspace:
    file, others = find_memory(view, conversation.agent), {}
    for name in view.traits.files_before_memory:
        path = file.path.with_name(name)
        if not path.is_symlink() or view.traits.memory_follows_links:
            others[name] = _loaded(replace(file, path=path, cap=file_cap(view, conversation.agent, name)))
    if find_profile(view, conversation.agent, file).obstacle is Obstacle.UNTRUSTED:
        others.pop(PROFILE_NAME, None)
    others = {name: text for name, text in others.items() if text}
    if not loads_memory(view.traits, conversation.key, is_group=conversation.chat.is_group):
        return Workspace("", others, "group")
    if file.obstacle:
        return Workspace("", others, "not-loaded")
    memory = _loaded(file)
    return Workspace(memory, others, "no-file" if not memory else "" if view.traits.light_runs else "release")


def make_plan(view: View, conversation: Conversation, workspace: Workspace, script: Script, now: int) -> Plan:
    limit = _limit(view, conversation, conversation.key)
    arms = [Arm(bool(workspace.memory))] if workspace.one_arm_because else [Arm(True), Arm(False)]
    keys = [_scratch_key(view, conversation, limit, script.turns) for _ in arms]
    model, model_key, is_own = _model(view, conversation)
    thinking = conversation.entry.thinking_level if conversation.entry else None
    overrides = {"model": model if is_own else None, "thinkingLevel": thinking}
    settings = {
        "OpenClaw": version_text(view.version) if view.version else None,
        "agent": conversation.agent,
        "model": model,
        "thinking": thinking,
        **({limit.key: limit.turns} if limit else {}),
        **dict(_context_settings(view, conversation.agent, model)),
        **{name: _digest(text) for name, text in {"MEMORY.md": workspace.memory, **workspace.others}.items()},
        "turns": script.turns,
        "pad": script.pad,
        "opening": _digest(script.language + ("" if script.code else script.word + script.opening)),
    }
    shown = {name: _shown(value) for name, value in settings.items() if value is not None}
    handed_back = list(workspace.others) if len(arms) > 1 else []
    run = Run(script, now, arms, workspace.one_arm_because, handed_back, limit, model_key, shown)
    chosen = {name: str(value) for name, value in overrides.items() if value}
    return Plan(view, conversation, workspace, run, keys, chosen)


def _loaded(file: MemoryFile) -> str:
    text = read_text(file.path)
    return "\n…\n".join(text[part.start : part.stop] for part in file.kept(text))


def _limit(view: View, conversation: Conversation, key: str) -> HistoryLimit | None:
    return history_limit(view.traits, view.data, key, conversation.chat.account)


def _scratch_key(view: View, conversation: Conversation, limit: HistoryLimit | None, turns: int) -> str:
    """A key of the same shape as the chat's own, so that OpenClaw gives it the same limit."""
    name, agent, chat = PROBE_MARKER + secrets.token_hex(6), conversation.agent, conversation.chat
    shape = PEER_KEY.fullmatch(conversation.key)
    if shape is None or (chat.is_group and not is_room(conversation.key)):
        return f"agent:{agent}:group:{name}" if chat.is_group else f"agent:{agent}:{name}"
    # A limit for one person needs their id at the end, which leaves the account's place for the name.
    keys = [f"{shape[1]}:{name}", f"agent:{agent}:{chat.channel}:{name}:direct:{shape[2]}"]
    if key := next((key for key in keys if _limit(view, conversation, key) == limit), None):
        return key
    either = (limit, _limit(view, conversation, keys[0]))
    if all(each is None or each.first_turn_leaves_at > turns for each in either):
        return keys[0]
    lines = [t("This release cannot give a scratch session your personal history limit, so I ran nothing.")]
    if limit:
        turn = limit.first_turn_leaves_at
        lines.append(t("By `{key}` the opening leaves the request at turn {turn}.", key=limit.key, turn=turn))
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


def _context_settings(view: View, agent: str, model: str | None) -> Iterator[tuple[str, Any]]:
    for name in ("compaction", "contextPruning", "contextTokens", "contextInjection", "thinkingDefault"):
        yield from _leaves(name, view.agent_setting(agent, name))
    yield "plugins.slots.contextEngine", dig(view.data, "plugins", "slots", "contextEngine")
    provider, _, model_id = (model or "").partition("/")
    for declared in dig(view.data, "models", "providers", provider, "models") or ():
        if dig(declared, "id") == model_id:
            yield "contextWindow", dig(declared, "contextTokens") or dig(declared, "contextWindow")


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for part, inner in value.items():
            yield from _leaves(f"{name}.{part}", inner)
    else:
        yield name, value


def _shown(value: Any) -> str:
    """Prose in the config, such as a prompt, is the owner's and not for every chat to read."""
    text = value if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= _LONGEST_SETTING and " " not in text else _digest(text)


def _digest(text: str) -> str:
    return "#" + hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:16]


def _tokens(text: str) -> int:
    return (len(text) + 3 * len(re.findall(f"[{HAN}]", text))) // 4
