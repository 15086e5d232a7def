"""What a change to a history limit, a cap, a scope or maintenance does, and what it costs."""

import asyncio
from collections.abc import Iterator
from typing import Any

from botcmds.base.durations import format_minutes
from botcmds.base.i18n import t
from botcmds.base.text import Text, plain
from botcmds.core.call import Call
from botcmds.core.conversation import Conversation
from botcmds.openclaw.config.edit import Edit, differences
from botcmds.openclaw.config.load import KeyPath, dig
from botcmds.openclaw.memory.workspace import workspace_of
from botcmds.openclaw.policy.history_limit import history_limit
from botcmds.openclaw.policy.maintenance import prune_minutes
from botcmds.openclaw.prompt.model import model_of
from botcmds.openclaw.prompt.tokens import estimate_tokens
from botcmds.openclaw.view import View
from botcmds.sessions.describe import name_channel
from botcmds.sessions.next_prompt.build import next_prompt_here

_LIMITS = ("historyLimit", "dmHistoryLimit")
_CAPS = ("bootstrapMaxChars", "bootstrapTotalMaxChars")
_TOPIC_SCOPES = ("groupSessionScope", "threadSession")


def _changed(edit: Edit) -> list[KeyPath]:
    """Read both ways, so that a section which goes as a whole is listed by what it held."""
    old, new = edit.before.data, edit.after.data
    changes = [*differences(old, new), *differences(new, old)]
    return list(dict.fromkeys(path for change in changes for path in change.leaves))


def effect_lines(edit: Edit) -> list[Text]:
    lines = []
    for path in _changed(edit):
        before, after = (_setting(view, path) for view in (edit.before, edit.after))
        if before and after and before != after:
            lines.append(plain("• ") + t("{who}: {old} → {new}", who=after[0], old=before[1], new=after[1]))
    return lines


def _setting(view: View, path: KeyPath) -> tuple[Text, Text] | None:
    """Its name and its value, in plain words."""
    name, value = path[-1], dig(view.data, *path)
    if name in _LIMITS:
        return _limit_name(path), t("{count} turns", count=value) if _is_positive(value) else t("no limit")
    if name in _CAPS:
        is_each = name == _CAPS[0]
        default = view.traits.memory_file_cap if is_each else view.traits.memory_total_cap
        size = value if _is_positive(value) else default
        label = t("Room for each of the assistant's files") if is_each else t("Room for all its files")
        return label, t("{count} characters", count=f"{size:,}") if size else t("no limit")
    if name == "contextInjection":
        skipping = {"never": t("not at all"), "continuation-skip": t("for some messages")}
        return t("Its files are loaded"), skipping.get(str(value), t("for every message"))
    if name == "dmScope":
        return t("Private chats"), t("one conversation") if value in (None, "main") else t(
            "a conversation each"
        )
    if name in _TOPIC_SCOPES:
        is_own = path[-3:-2] == ("groups",) and path[-2] != "*"
        label = (
            t("Topics of one group")
            if is_own
            else t("Topics of groups on {channel}", channel=name_channel(path[1]))
        )
        if value is None and is_own:
            return label, t("as in other groups")
        is_split = value is True or "_topic" in str(value)
        return label, t("a conversation each") if is_split else t("one conversation")
    if name == "pruneAfter":
        return t("Silent conversations are kept"), format_minutes(prune_minutes(view.data))
    return None


def _limit_name(path: KeyPath) -> Text:
    if path[-3:-2] == ("dms",):
        return t("History sent in one private chat")
    if path[-1] == "dmHistoryLimit":
        return t("History sent in private chats on {channel}", channel=name_channel(path[1]))
    return t("History sent in groups on {channel}", channel=name_channel(path[1]))


def _is_positive(value: Any) -> bool:
    return type(value) in (int, float) and value > 0


def warning_lines(edit: Edit) -> list[Text]:
    """What would be lost or exposed. An undo that has any asks first."""
    return [plain("⚠️ ") + line for line in _warnings(edit)]


def _warnings(edit: Edit) -> Iterator[Text]:
    names = {path[-1] for path in _changed(edit)}
    if "dmScope" in names:
        if dig(edit.after.data, "session", "dmScope") in (None, "main"):
            yield t(
                "Everyone who writes to the assistant in private then shares one conversation, so it can"
                " repeat one person's words to another. It no longer sees what the separate ones hold."
            )
        else:
            yield t(
                "Each private chat starts a new conversation, unless it had its own before. The shared one"
                " stays stored, but the assistant no longer sees it there."
            )
    if not names.isdisjoint(_TOPIC_SCOPES):
        yield t("Topics move to other conversations, so the assistant loses track of those now under way.")
    if prune_minutes(edit.after.data) < (before := prune_minutes(edit.before.data)):
        yield t(
            "OpenClaw may then clear away conversations sooner than after {span}.",
            span=format_minutes(before),
        )


async def cost_lines(call: Call, edit: Edit) -> list[Text]:
    names = {path[-1] for path in _changed(edit)}
    lines = []
    if not names.isdisjoint(_LIMITS):
        lines += await _history_cost(call, edit)
    if not names.isdisjoint([*_CAPS, "contextInjection"]):
        before, after = [
            await asyncio.to_thread(_file_tokens, view, call.conversation)
            for view in (edit.before, edit.after)
        ]
        lines.append(
            t("Cost: about {count} more tokens with every message here.", count=f"{after - before:,}")
            if after > before
            else t("Cost: none in this chat until its files grow.")
        )
    if prune_minutes(edit.after.data) > prune_minutes(edit.before.data):
        lines.append(t("Cost: disk space, and no tokens."))
    return lines


async def _history_cost(call: Call, edit: Edit) -> list[Text]:
    before, after = (
        history_limit(view.traits, view.data, call.conversation.key, call.chat.account)
        for view in (edit.before, edit.after)
    )
    if before is None or (after and after.turns <= before.turns):
        return []
    fill = (await next_prompt_here(call)).fill
    if not (each := fill and fill.per_turn):
        return [t("Cost: more tokens with every message, as more of the conversation is sent.")]
    if after is None:
        cost = t(
            "Cost: each turn here adds about {count} tokens to every later message, until a summary.",
            count=f"{each:,}",
        )
        return [cost]
    more = each * (after.most - before.most)
    return [t("Cost: up to about {count} more tokens with every message here.", count=f"{more:,}")]


def _file_tokens(view: View, conversation: Conversation) -> int:
    agent, is_group = conversation.agent, conversation.chat.is_group
    runtime = model_of(view, agent, conversation.entry).runtime
    files = workspace_of(view, agent, conversation.key, None, runtime, is_group=is_group).files
    return sum(estimate_tokens(file.text[part.start : part.stop]) for file in files for part in file.kept)
