"""How every adapter reaches its platform: through which proxy, and trusting which certificates."""

import ssl
from functools import cache
from typing import NamedTuple

import aiohttp
import certifi
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError
from yarl import URL

from botcmds.platforms import CannotListen
from botcmds.proxy import proxy_for

NETWORK_ERRORS = (aiohttp.ClientError, OSError, EOFError, ProxyError, ProxyConnectionError, ProxyTimeoutError)
"""Their messages may quote a URL, and with it a token or a proxy's password: show only their type."""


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


def path_to(url: str, chosen_proxy: str) -> NetworkPath:
    try:
        proxy = URL(found) if (found := proxy_for(url, chosen_proxy)) else None
        if proxy is None or (proxy.host and proxy.scheme in ("http", "https")):
            return NetworkPath(aiohttp.TCPConnector(ssl=trusted()), found)
        # The library knows only `socks5`, with which the proxy resolves names anyway.
        socks = str(proxy).replace("socks5h://", "socks5://")
        return NetworkPath(ProxyConnector.from_url(socks, ssl=trusted()), None)
    except ValueError:
        raise CannotListen("the proxy must look like http://host:port or socks5://host:port") from None
