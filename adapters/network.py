"""How every adapter reaches its platform: through which proxy, and trusting which certificates."""

import re
import ssl
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from ipaddress import ip_address, ip_network
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import certifi
from aiohttp.connector import Connection
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError
from yarl import URL

from botcmds.base.chat import Bot, Proxies
from botcmds.core.patience import note_connection
from botcmds.core.platforms import CannotListen

NETWORK_ERRORS = (aiohttp.ClientError, OSError, EOFError, ProxyError, ProxyConnectionError, ProxyTimeoutError)
"""Their messages may quote a URL, and with it a token or a proxy's password: show only their type."""
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_NO_PROXIES = Proxies()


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


def proxy_for(url: str, chosen: str, openclaws: Proxies = _NO_PROXIES) -> str | None:
    """`chosen`, else OpenClaw's, else the environment's or the system's. A socket goes as its web scheme."""
    target = urlsplit(url)
    is_secure = target.scheme in ("https", "wss")
    if not chosen and target.hostname not in _LOOPBACK:
        if inherited := openclaws.https if is_secure else openclaws.http:
            place = f"{target.hostname}:{target.port or (443 if is_secure else 80)}"
            chosen = "" if _is_listed(place, openclaws.bypassed) else inherited
        elif not proxy_bypass(target.netloc):
            system = getproxies()
            chosen = system.get("https" if is_secure else "http") or system.get("all", "")
    if not chosen:
        return None
    # The library knows only `socks5://`, with which the proxy resolves names anyway.
    return re.sub(r"^socks(?:5h)?://", "socks5://", chosen) if "://" in chosen else f"http://{chosen}"


def _is_listed(place: str, no_proxy: str) -> bool:
    """Whether `host:port` is on the list. A name covers its subdomains, and `*` counts only alone."""
    host = place.rpartition(":")[0]
    for entry in no_proxy.lower().replace(",", " ").split():
        name = re.sub(r"^\*?\.|\.$|[][]", "", entry)
        if any(f".{each}".endswith(f".{name}") for each in (host, place)):
            return True
        with suppress(ValueError):
            address = ip_address(host)
            if (
                fnmatch(host, name)
                if "." in name and "*" in name
                else address in ip_network(name, strict=False)
            ):
                return True
    return no_proxy == "*"


class _Direct(aiohttp.TCPConnector):
    async def connect(self, *arguments: Any, **options: Any) -> Connection:
        connection = await super().connect(*arguments, **options)
        note_connection()
        return connection


class _Socks(_Direct, ProxyConnector):
    pass


def path_to(url: str, bot: Bot) -> NetworkPath:
    try:
        proxy = URL(found) if (found := proxy_for(url, bot.proxy, bot.openclaw_proxies)) else None
        if proxy is None or (proxy.host and proxy.scheme in ("http", "https")):
            return NetworkPath(_Direct(ssl=trusted()), found)
        return NetworkPath(_Socks.from_url(str(proxy), ssl=trusted()), None)
    except ValueError:
        raise CannotListen("the proxy must look like http://host:port or socks5://host:port") from None
