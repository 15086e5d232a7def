"""What the set-up shows: a workspace left behind, a plugin that is barred, a local model's window."""

import os
from pathlib import Path

from botcmds.openclaw.config.accounts import DEFAULT_AGENT, roster
from botcmds.openclaw.config.load import dig, items, section
from botcmds.openclaw.memory.files import NAME, read_text
from botcmds.openclaw.stores.base import whole_number
from botcmds.openclaw.view import View


def orphaned_memory(view: View, agent: str) -> Path | None:
    """A MEMORY.md where this agent's workspace used to be by default, and that no agent loads now."""
    state, own = view.locations.state, view.workspace(agent)
    agents = list(roster(view.data)) or [DEFAULT_AGENT]
    folders = [state / f"workspace-{agent}", own / agent]
    if agent in (DEFAULT_AGENT, agents[0]):
        # The agent that was once the only one had the shared folder to itself.
        folders += [own.parent] if own.name == agent else []
        folders += [state / "workspace", view.locations.home / "clawd"]
    in_use = {os.path.realpath(view.workspace(each)) for each in (agent, *agents)}
    loaded = read_text(own / NAME)
    for folder in folders:
        if os.path.realpath(folder) not in in_use and read_text(folder / NAME).strip() not in loaded:
            return folder / NAME
    return None


def workspace_key(view: View, agent: str) -> str:
    if section(view.data, "agents", "entries"):
        return f"agents.entries.{agent}.workspace"
    agents = list(roster(view.data))
    return f"agents.list[{agents.index(agent)}].workspace" if agent in agents else "agents.defaults.workspace"


def missing_permission(view: View, plugin: str) -> str | None:
    """The key that has to be true before that plugin's hooks can save or recall anything."""
    hooks = section(view.data, "plugins", "entries", plugin, "hooks")
    if view.traits.conversation_access_key and hooks.get("allowConversationAccess") is not True:
        return f"plugins.entries.{plugin}.hooks.allowConversationAccess"
    if hooks.get("allowPromptInjection") is False:
        return f"plugins.entries.{plugin}.hooks.allowPromptInjection"
    return None


def requested_window(view: View, agent: str, model: str) -> int | None:
    """The `num_ctx` that OpenClaw asks a local server for. `model` is `provider/model`."""
    provider, _, name = model.partition("/")
    host = section(view.data, "models", "providers", provider)
    listed = (each for each in items(host, "models") if dig(each, "id") == name)
    scopes = (view.agent_setting(agent, "models", model), *listed, host)
    return next(filter(None, (whole_number(dig(scope, "params", "num_ctx")) for scope in scopes)), None)
