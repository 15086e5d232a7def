"""Which proxy a bot's traffic takes."""

import re
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

_LOOPBACK = ("127.0.0.1", "::1", "localhost")


def proxy_for(url: str, chosen: str) -> str | None:
    """`chosen`, or else the environment's or the system's proxy. A socket goes the way of its web scheme."""
    target = urlsplit(url)
    if not chosen and target.hostname not in _LOOPBACK and not proxy_bypass(target.netloc):
        system = getproxies()
        chosen = system.get("https" if target.scheme in ("https", "wss") else "http") or system.get("all", "")
    if not chosen:
        return None
    # Desktops export `socks://`, which the libraries do not know. With `h` the proxy resolves names.
    return re.sub(r"^socks5?://", "socks5h://", chosen) if "://" in chosen else f"http://{chosen}"
