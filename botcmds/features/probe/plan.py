"""A probe before it runs: the workspace files, the settings that bear on it, and its cost."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from botcmds.core.conversation import Conversation
from botcmds.features.probe.results import Arm, Run
from botcmds.features.probe.script import Script
from botcmds.features.probe.stand_in import StandIn, limit_of, scratch_key, stand_in_for
from botcmds.openclaw.config.load import dig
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
from botcmds.openclaw.prompt.tokens import estimate_tokens
from botcmds.openclaw.releases import version_text
from botcmds.openclaw.view import View

_BASE_PROMPT_TOKENS = 4000
_REPLY_TOKENS = 250
_SHORT_REPLY_TOKENS = 120
"""The built-in opening asks for short lists."""
_SUMMARY_TOKENS = 3000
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
    stand_in: StandIn
    workspace: Workspace
    run: Run
    keys: list[str]
    """A scratch session for each arm that may be needed."""

    def estimate_tokens(self) -> int:
        """For the first arm, read and written. A second takes at most as much again."""
        return round(self._estimate_arm(self.run.script.turns), -3)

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
        question = max(
            map(
                estimate_tokens, (script.padded(2, each) for each in script.questions or [script.question(2)])
            )
        )
        turn = question + (_SHORT_REPLY_TOKENS if script.code else _REPLY_TOKENS)
        base = _BASE_PROMPT_TOKENS + estimate_tokens(self.workspace.text + script.opening)
        earlier = (limit.kept(count) if limit else count for count in range(turns))
        summary = _SUMMARY_TOKENS + turn * script.compact_before if 0 < script.compact_before <= turns else 0
        return sum(base + turn * (count + 1) for count in earlier) + summary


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
    limit, stand_in = limit_of(view, conversation, conversation.key), stand_in_for(view, conversation)
    keys = [
        scratch_key(view, conversation, script.turns) for _ in range(1 if workspace.one_arm_because else 2)
    ]
    model = stand_in.model
    settings = {
        "OpenClaw": version_text(view.version) if view.version else None,
        "agent": conversation.agent,
        "model": model,
        "thinking": stand_in.overrides.get("thinkingLevel"),
        **({limit.key: limit.turns} if limit else {}),
        **dict(_context_settings(view, conversation.agent, model)),
        **{name: _digest(text) for name, text in {"MEMORY.md": workspace.memory, **workspace.others}.items()},
        "turns": script.turns,
        "pad": script.pad,
        "compact": script.compact_before or None,
        "ask": _digest("\n".join(script.questions)) if script.questions else None,
        "opening": _digest(script.language + ("" if script.code else script.word + script.opening)),
    }
    shown = {name: _shown(value) for name, value in settings.items() if value is not None}
    arms = [Arm(bool(workspace.memory))]
    run = Run(script, now, arms, workspace.one_arm_because, [], limit, stand_in.model_key, shown)
    return Plan(stand_in, workspace, run, keys)


def _loaded(file: MemoryFile) -> str:
    text = read_text(file.path)
    return "\n…\n".join(text[part.start : part.stop] for part in file.kept(text))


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
