"""The assistant's own credentials and the gateway's address, as the config gives them."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from botcmds.base.chat import Bot
from botcmds.openclaw.channels import CHANNELS, channel_named
from botcmds.openclaw.channels.generic import SecretFile
from botcmds.openclaw.config.accounts import DEFAULT_ACCOUNT, account_config, accounts_of
from botcmds.openclaw.config.load import dig, is_unresolved, section
from botcmds.openclaw.config.proxies import openclaw_proxies
from botcmds.openclaw.view import View

if TYPE_CHECKING:
    from botcmds.openclaw.rpc.protocol import Endpoint

_DEFAULT_PORT = 18789


def _file_text(view: View, path: object) -> str:
    try:
        return view.locations.expand(str(path)).read_text(encoding="utf-8-sig").strip() if path else ""
    except (OSError, ValueError):
        return ""


def _secret(view: View, value: Any) -> str:
    """A string or a reference to one. Empty if only OpenClaw can resolve it: its helpers are never run."""
    if isinstance(value, SecretFile):
        return _file_text(view, value.path)
    if not isinstance(value, dict):
        return "" if value is None or is_unresolved(value) else str(value).strip()
    name = str(value.get("id"))
    if value.get("source") == "env":
        return view.config.env.get(name, "").strip()
    if value.get("source") != "file":
        return ""
    provider = section(view.data, "secrets", "providers", str(value.get("provider")))
    text = _file_text(view, provider.get("path"))
    if provider.get("mode") == "singleValue":
        return text
    pointer = [part.replace("~1", "/").replace("~0", "~") for part in name.split("/")[1:]]
    try:
        return str(dig(json.loads(text), *pointer) or "")
    except (ValueError, RecursionError):
        return ""


def assistant_bot(
    view: View, channel: str, account: str, gateway_env: Mapping[str, str] | None = None
) -> Bot | None:
    """None if there are no credentials that botcmds can read."""
    if (written := channel_named(channel).credentials(view.data, account, view.config.env)) is None:
        return None
    found = [_secret(view, each) for each in written.secrets]
    if account == DEFAULT_ACCOUNT:
        found.append(view.config.env.get(f"{channel.upper()}_BOT_TOKEN", "").strip())
    if not (secret := next(filter(None, found), "")):
        return None
    proxy = str(account_config(view.data, channel, account).get("proxy", ""))
    proxies = openclaw_proxies(view, channel, gateway_env or {})
    return Bot(channel, account, secret, _secret(view, written.app_id), str(written.api_root), proxy, proxies)


def assistant_bots(view: View, channel: str) -> list[Bot]:
    accounts = dict.fromkeys([DEFAULT_ACCOUNT, *accounts_of(view.data, channel)])
    return list(filter(None, (assistant_bot(view, channel, account) for account in accounts)))


def is_assistants(view: View, bot: Bot) -> bool:
    """Whether these credentials are those of one of the assistant's own accounts."""
    identities = {own.identity for own in assistant_bots(view, bot.channel)}
    for block in (section(view.data, "channels", bot.channel), *accounts_of(view.data, bot.channel).values()):
        # An app's id gives it away even when its secret cannot be read.
        identities.update(_secret(view, block.get(key)) for key in ("appId", "applicationId"))
        # On a channel without rules of its own, any key may hold the secret.
        if bot.channel not in CHANNELS and bot.secret in (_secret(view, value) for value in block.values()):
            return True
    return bot.identity in identities


def gateway_endpoint(view: View, url: str) -> "Endpoint":
    """`url`, if not empty, replaces the address that the config implies."""
    from botcmds.openclaw.rpc.protocol import Endpoint

    gateway, env = section(view.data, "gateway"), view.config.env
    # For Docker, the variable may be written `host:port`.
    port = (
        env.get("OPENCLAW_GATEWAY_PORT", "").rpartition(":")[2].strip()
        or gateway.get("port")
        or _DEFAULT_PORT
    )
    scheme, certificate = "ws", None
    if dig(gateway, "tls", "enabled"):
        own = view.locations.state / "gateway" / "tls" / "gateway-cert.pem"
        scheme, certificate = "wss", view.locations.expand(str(dig(gateway, "tls", "certPath") or own))
    token, password = (
        _secret(view, dig(gateway, "auth", name)) or env.get(f"OPENCLAW_GATEWAY_{name.upper()}")
        for name in ("token", "password")
    )
    return Endpoint(url or f"{scheme}://127.0.0.1:{port}", token, password, certificate)
