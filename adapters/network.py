"""How every adapter reaches its platform: through which proxy, and trusting which certificates."""

import re
import ssl
from functools import cache
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import certifi
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError
from yarl import URL

from botcmds.core.platforms import CannotListen

NETWORK_ERRORS = (aiohttp.ClientError, OSError, EOFError, ProxyError, ProxyConnectionError, ProxyTimeoutError)
"""Their messages may quote a URL, and with it a token or a proxy's password: show only their type."""
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


class NetworkPath(NamedTuple):
    """The arguments of the same names for an aiohttp session."""

    connector: aiohttp.TCPConnector
    proxy: str | None


@cache
def trusted() -> ssl.SSLContext:
    """The system's certificates, and certifi's for a Python that comes with none, as on macOS."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def proxy_for(url: str, chosen: str) -> str | None:
    """`chosen`, or else the environment's or the system's proxy. A socket goes the way of its web scheme."""
    target = urlsplit(url)
    if not chosen and target.hostname not in _LOOPBACK and not proxy_bypass(target.netloc):
        system = getproxies()
        chosen = system.get("https" if target.scheme in ("https", "wss") else "http") or system.get("all", "")
    if not chosen:
        return None
    # The library knows only `socks5://`, with which the proxy resolves names anyway.
    return re.sub(r"^socks(?:5h)?://", "socks5://", chosen) if "://" in chosen else f"http://{chosen}"


def path_to(url: str, chosen_proxy: str) -> NetworkPath:
    try:
        proxy = URL(found) if (found := proxy_for(url, chosen_proxy)) else None
        if proxy is None or (proxy.host and proxy.scheme in ("http", "https")):
            return NetworkPath(aiohttp.TCPConnector(ssl=trusted()), found)
        return NetworkPath(ProxyConnector.from_url(str(proxy), ssl=trusted()), None)
    except ValueError:
        raise CannotListen("the proxy must look like http://host:port or socks5://host:port") from None
