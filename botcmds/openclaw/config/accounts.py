"""The agents and the channel accounts that a config declares."""

import re
from typing import Any

from botcmds.openclaw.config.load import KeyPath, dig, items, section

DEFAULT_ACCOUNT = "default"
DEFAULT_AGENT = "main"


def normal_id(value: object, default: str) -> str:
    """An agent or account id as OpenClaw spells it in keys."""
    name = str(value or "").strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        name = re.sub(r"[^a-z0-9_-]+", "-", name).strip("-")[:64]
    return name or default


def roster(config: dict[str, Any]) -> dict[str, dict[str, Any]]:
    listed = [
        (agent.get("id"), agent) for agent in items(config, "agents", "list") if isinstance(agent, dict)
    ]
    entries = section(config, "agents", "entries").items() or listed
    return {normal_id(name, DEFAULT_AGENT): section(agent) for name, agent in entries}


def default_agent(config: dict[str, Any], *, strict: bool) -> str | None:
    """None where there are several, and a strict release will not pick one."""
    agents = roster(config)
    if dig(config, "agents", "ownership") == "explicit":
        marked = [normal_id(dig(config, "agents", "defaults", "systemAgent", "agentId"), "")]
    else:
        marked = [name for name, agent in agents.items() if agent.get("default") is True]
    if marked and marked[0] in agents:
        return marked[0]
    return None if strict and len(agents) > 1 else next(iter(agents), DEFAULT_AGENT)


def accounts_of(config: dict[str, Any], channel: str) -> dict[str, dict[str, Any]]:
    declared = section(config, "channels", channel, "accounts")
    return {normal_id(name, DEFAULT_ACCOUNT): section(block) for name, block in declared.items()}


def account_path(config: dict[str, Any], channel: str, account: str) -> KeyPath:
    """Where an account's own block is, as the config spells it. The channel's, if it has none."""
    names = section(config, "channels", channel, "accounts")
    name = next((name for name in names if normal_id(name, DEFAULT_ACCOUNT) == account), None)
    return ("channels", channel) if name is None else ("channels", channel, "accounts", name)


def has_plain_default(config: dict[str, Any], channel: str) -> bool:
    block, accounts = section(config, "channels", channel), accounts_of(config, channel)
    has_credentials = any(key in block for key in ("botToken", "tokenFile", "token", "appId"))
    return has_credentials or not accounts or DEFAULT_ACCOUNT in accounts


def account_config(config: dict[str, Any], channel: str, account: str) -> dict[str, Any]:
    """The channel's settings, with the account's own on top."""
    return {**section(config, "channels", channel), **accounts_of(config, channel).get(account, {})}


def configured_channels(config: dict[str, Any]) -> list[str]:
    return [name for name in section(config, "channels") if name not in ("defaults", "modelByChannel")]
