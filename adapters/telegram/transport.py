"""Carries the SDK's requests over aiohttp, which is faster than its default and shares our proxies."""

from typing import Any

import aiohttp
from telegram.error import NetworkError, TimedOut
from telegram.request import BaseRequest, RequestData

from ..network import NETWORK_ERRORS, path_to

TIMEOUT_SECONDS = 20


class Transport(BaseRequest):
    def __init__(self, root: str, proxy: str) -> None:
        path = path_to(root, proxy)
        self._session = aiohttp.ClientSession(connector=path.connector, proxy=path.proxy)

    @property
    def read_timeout(self) -> float:
        return TIMEOUT_SECONDS

    async def initialize(self) -> None:
        """The session connects when first used."""

    async def shutdown(self) -> None:
        await self._session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: Any = None,
        write_timeout: Any = None,
        connect_timeout: Any = None,
        pool_timeout: Any = None,
    ) -> tuple[int, bytes]:
        form = aiohttp.FormData(request_data.json_parameters if request_data else {}, quote_fields=False)
        for name, (filename, content, media_type) in (
            request_data.multipart_data.items() if request_data else ()
        ):
            form.add_field(name, content, filename=filename, content_type=media_type)
        # A long poll asks for a longer wait.
        patience = read_timeout if isinstance(read_timeout, int | float) else TIMEOUT_SECONDS
        timeout = aiohttp.ClientTimeout(6 * TIMEOUT_SECONDS, sock_connect=TIMEOUT_SECONDS, sock_read=patience)
        try:
            async with self._session.request(method, url, data=form, timeout=timeout) as response:
                return response.status, await response.read()
        except aiohttp.ConnectionTimeoutError:
            raise NetworkError("cannot reach Telegram (no answer)") from None
        except TimeoutError:
            raise TimedOut("Telegram did not answer in time") from None
        except NETWORK_ERRORS as error:
            raise NetworkError(f"cannot reach Telegram ({type(error).__name__})") from None
