"""The proxies by which OpenClaw reaches a platform, where the channel names none of its own."""

from collections.abc import Mapping

from botcmds.base.chat import Proxies
from botcmds.openclaw.config.load import is_unresolved, section
from botcmds.openclaw.view import View


def openclaw_proxies(view: View, channel: str, gateway_env: Mapping[str, str]) -> Proxies:
    """`gateway_env` holds the proxy variables of the running gateway, if it has told them."""
    env = gateway_env or view.config.env
    managed, by_variable = section(view.data, "proxy"), env.get("OPENCLAW_PROXY_URL", "").strip()
    written = managed.get("proxyUrl")
    written = written.strip() if isinstance(written, str) and not is_unresolved(written) else ""
    if managed.get("enabled") is not False and (url := written or by_variable):
        return Proxies(url, url)

    def variable(name: str) -> str:
        return env.get(name, "").strip() or env.get(name.upper(), "").strip()

    for_http = variable("http_proxy") or variable("all_proxy")
    if for_https := variable("https_proxy") or for_http:
        return Proxies(for_http, for_https, env.get("no_proxy", env.get("NO_PROXY", "")))
    # Telegram's client reads the variable itself, so `proxy.enabled` does not stop it.
    return Proxies(by_variable, by_variable) if channel == "telegram" else Proxies()
