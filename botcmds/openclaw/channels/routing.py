"""OpenClaw's route resolver: from a peer to an agent and a session key. Pure."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.openclaw.config.accounts import DEFAULT_ACCOUNT, DEFAULT_AGENT, default_agent, normal_id, roster
from botcmds.openclaw.config.load import dig, items, section
from botcmds.openclaw.releases import ReleaseTraits


class Peer(NamedTuple):
    kind: str
    """`direct`, `group` or `channel`."""
    id: str


@dataclass(frozen=True)
class Inbound:
    channel: str
    account: str
    peer: Peer
    parent: Peer | None = None
    guild: str | None = None
    role_ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class Route:
    agent: str
    scopes: dict[str, Any]
    """The config's `session` block, with the binding's overrides."""
    is_bound: bool


def find_route(traits: ReleaseTraits, config: dict[str, Any], inbound: Inbound) -> Route:
    ranked = [
        (tier, binding)
        for binding in items(config, "bindings")
        if section(binding).get("type", "route") == "route"
        and (tier := _tier(traits, section(binding, "match"), inbound)) is not None
    ]
    binding = min(ranked, key=lambda pair: pair[0])[1] if ranked else {}
    scopes = {**section(config, "session"), **section(binding, "session")}
    return Route(known_agent(traits, config, binding.get("agentId")), scopes, bool(ranked))


def known_agent(traits: ReleaseTraits, config: dict[str, Any], wanted: object) -> str:
    agents, name = roster(config), normal_id(wanted, "")
    if name and (name in agents or not agents or (traits.strict_routing and name == DEFAULT_AGENT)):
        return name
    if name and traits.strict_routing:
        cause = t("Its binding names the agent `{agent}`, which does not exist.", agent=name)
    elif agent := default_agent(config, strict=traits.strict_routing):
        return agent
    else:
        cause = t("There are several agents, and no binding or default picks one.")
    raise Problem(t("OpenClaw has no agent for this chat."), cause, finding="no-agent")


def _tier(traits: ReleaseTraits, match: dict[str, Any], inbound: Inbound) -> int | None:
    """How closely a binding matches, 0 being the closest. Every field that it gives must match."""
    account = str(match.get("accountId") or "").strip()
    guild, roles = str(match.get("guildId") or "").strip(), items(match, "roles")
    if (
        str(match.get("channel")).strip().lower() != inbound.channel
        or (account != "*" and normal_id(account, DEFAULT_ACCOUNT) != inbound.account)
        or (guild and guild != inbound.guild)
        or (roles and not any(str(role) in inbound.role_ids for role in roles))
        or match.get("teamId")
    ):
        return None
    if "peer" in match:
        is_direct = dig(match, "peer", "kind") in ("direct", "dm")
        wanted = str(dig(match, "peer", "id")).strip()
        if is_direct != (inbound.peer.kind == "direct"):
            return None
        ids = [inbound.peer.id, inbound.parent and inbound.parent.id, "*" if traits.strict_routing else None]
        return ids.index(wanted) if wanted in ids else None
    if guild:
        return 3 if roles else 4
    return 6 if account == "*" else 5


def main_key(traits: ReleaseTraits, route: Route) -> str:
    name = str(route.scopes.get("mainKey") or "").strip() if traits.strict_routing else ""
    return f"agent:{route.agent}:{name or 'main'}".lower()


def session_key(traits: ReleaseTraits, route: Route, inbound: Inbound) -> str:
    channel, (kind, peer) = inbound.channel, inbound.peer
    if kind != "direct":
        if traits.strict_routing and route.scopes.get("groupScope") == "main":
            return main_key(traits, route)
        return f"agent:{route.agent}:{channel}:{kind}:{peer}".lower()
    scope = str(route.scopes.get("dmScope"))
    prefixes = {
        "per-peer": "",
        "per-channel-peer": f"{channel}:",
        "per-account-channel-peer": f"{channel}:{inbound.account}:",
    }
    if scope not in prefixes:
        return main_key(traits, route)
    person = _linked_name(section(route.scopes, "identityLinks"), channel, peer) or peer
    return f"agent:{route.agent}:{prefixes[scope]}{traits.direct_keys[0]}:{person}".lower()


def _linked_name(links: dict[str, Any], channel: str, peer: str) -> str | None:
    spellings = {peer.lower(), f"{channel}:{peer}".lower()}
    for name in links:
        if name.strip() and any(str(entry).strip().lower() in spellings for entry in items(links, name)):
            return name.strip()
    return None
