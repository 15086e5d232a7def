"""The ways in which OpenClaw writes to memory, and whether each is on."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from botcmds.base.i18n import t
from botcmds.base.text import Text
from botcmds.openclaw.config.accounts import roster
from botcmds.openclaw.config.load import dig, items, section
from botcmds.openclaw.view import View

_WITHOUT_FILES = ("minimal", "messaging")


@dataclass(frozen=True)
class Trigger:
    id: str
    name: Text
    is_on: bool
    key: str
    """The config key that decides it."""


def write_triggers(view: View, agent: str) -> list[Trigger]:
    """The one that matters most first."""
    forbidding = _forbids_writing(view, agent)
    flushes = view.agent_setting(agent, "compaction", "memoryFlush", "enabled") is not False
    flush_key = "agents.defaults.compaction.memoryFlush.enabled"
    saving = t("Saving a conversation at `/new`")
    if view.traits.saves_at_timed_reset:
        saving = t("Saving a conversation at `/new`, and at a daily or idle reset")
    triggers = [
        Trigger(
            "write-tool",
            t("The assistant's own writing, if it chooses to"),
            not forbidding,
            forbidding or "tools",
        ),
        Trigger("memory-flush", t("Saving notes before a compaction"), flushes, flush_key),
        Trigger("session-memory", saving, *_session_memory(view)),
    ]
    if view.traits.consolidates is not None:
        path = ("plugins", "entries", "memory-core", "config", "dreaming", "enabled")
        chosen = dig(view.data, *path)
        is_on = _has_core_memory(view) and (view.traits.consolidates if chosen is None else chosen is True)
        triggers.append(Trigger("consolidation", t("Background consolidation"), is_on, ".".join(path)))
    return triggers


def can_search(view: View, agent: str) -> bool:
    switches = (
        view.agent_setting(agent, "memorySearch", "enabled"),
        dig(roster(view.data), agent, "memory", "search", "enabled"),
        dig(view.data, "memory", "search", "enabled"),
    )
    is_on = next((switch for switch in switches if switch is not None), True)
    return is_on is not False and dig(view.data, "plugins", "slots", "memory") != "none"


def _has_core_memory(view: View) -> bool:
    plugins = section(view.data, "plugins")
    is_off = plugins.get("enabled") is False or dig(plugins, "entries", "memory-core", "enabled") is False
    return not is_off and dig(plugins, "slots", "memory") in (None, "memory-core")


def _forbids_writing(view: View, agent: str) -> str | None:
    """The key that takes the `write` tool away."""
    shared, own = section(view.data, "tools"), section(roster(view.data), agent, "tools")

    def names_it(tools: dict[str, object], name: str) -> bool:
        return any(
            each == "group:fs" or fnmatchcase("write", str(each).lower()) for each in items(tools, name)
        )

    is_added = names_it(shared, "alsoAllow") or names_it(own, "alsoAllow")
    for tools in (own, shared):
        if names_it(tools, "deny"):
            return "tools.deny"
        if items(tools, "allow") and not names_it(tools, "allow") and not is_added:
            return "tools.allow"
    is_narrow = (own.get("profile") or shared.get("profile")) in _WITHOUT_FILES
    return "tools.profile" if is_narrow and not is_added else None


def _session_memory(view: View) -> tuple[bool, str]:
    hooks = section(view.data, "hooks", "internal")
    entries, switch = section(hooks, "entries"), hooks.get("enabled")
    # On early releases the main switch alone loads every bundled hook, and nothing loads without it.
    if switch is False or (switch is None and not view.traits.hooks_by_name):
        return False, "hooks.internal.enabled"
    if "session-memory" in entries:
        is_on = dig(entries, "session-memory", "enabled") is not False
    else:
        is_on = switch is True and not (view.traits.hooks_by_name and entries)
    return is_on, "hooks.internal.entries.session-memory.enabled"
