"""Calling a running botcmds as the plugin does."""

from collections.abc import Mapping
from typing import Any

import aiohttp

from .sealing import NONCE_BYTES, Endpoint


async def call(endpoint: Endpoint, path: str, payload: Mapping[str, Any], timeout: float) -> Any:
    sealed = endpoint.secret.seal(payload, path.encode())
    url = f"http://127.0.0.1:{endpoint.port}{path}"
    limit = aiohttp.ClientTimeout(timeout)
    async with aiohttp.request(
        "POST", url, data=sealed, timeout=limit, allow_redirects=False, raise_for_status=True
    ) as response:
        return endpoint.secret.unseal(await response.read(), sealed[:NONCE_BYTES])
