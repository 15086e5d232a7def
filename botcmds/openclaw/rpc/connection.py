"""One socket to the gateway, protocols 3 and 4."""

import asyncio
import contextlib
import hashlib
import logging
import ssl
import sys
import uuid
from collections.abc import Mapping
from importlib.metadata import version as package_version
from pathlib import Path
from typing import Any

import aiohttp
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding

from botcmds.base.i18n import gettext_noop
from botcmds.openclaw.rpc.device_key import device_proof, load_key
from botcmds.openclaw.rpc.protocol import (
    Endpoint,
    GatewayDown,
    GatewayError,
    GatewayRefused,
    GatewayStarting,
    Json,
)

# Resetting and deleting sessions need the admin scope.
SCOPES = ["operator.read", "operator.write", "operator.admin"]
MAX_FRAME_BYTES = 64 * 2**20
HEARTBEAT_SECONDS = 120
_STARTING = "startup-sidecars"

log = logging.getLogger(__name__)


class Connection:
    """One authenticated socket, and the calls that wait on it."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.version = ""
        self._endpoint = endpoint
        self._cleanup = contextlib.AsyncExitStack()
        self._reader: asyncio.Task[None] | None = None
        # None in an inbox means that the socket is gone.
        self._inboxes: dict[str, asyncio.Queue[Json | None]] = {}

    @property
    def is_open(self) -> bool:
        return self._reader is not None and not self._reader.done()

    async def open(self, identity_file: Path) -> None:
        key = _key(identity_file)
        connect = {
            "minProtocol": 3,
            "maxProtocol": 4,
            "client": {
                "id": "gateway-client",
                "displayName": "botcmds",
                "version": package_version("botcmds"),
                "platform": sys.platform,
                "mode": "backend",
            },
            "role": "operator",
            "scopes": SCOPES,
            "auth": self._endpoint.credentials,
        }
        try:
            http = await self._cleanup.enter_async_context(aiohttp.ClientSession())
            self._socket = await http.ws_connect(
                self._endpoint.url,
                ssl=_trust(self._endpoint),
                max_msg_size=MAX_FRAME_BYTES,
                heartbeat=HEARTBEAT_SECONDS,
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
            )
            self._cleanup.push_async_callback(self._socket.close)
            challenge = (await self._socket.receive_json())["payload"]
            connect["device"] = device_proof(key, connect, challenge)
        except (aiohttp.ServerFingerprintMismatch, ssl.SSLError) as error:
            raise GatewayDown(
                gettext_noop("The gateway's TLS certificate is not the expected one")
            ) from error
        except (aiohttp.ClientError, OSError) as error:
            raise GatewayDown(gettext_noop("The gateway is not reachable")) from error
        except (KeyError, TypeError, ValueError) as error:
            raise GatewayDown(gettext_noop("The gateway did not start its handshake")) from error
        self._reader = asyncio.create_task(self._read())
        hello = await self.request("connect", connect, final=False)
        self.version = hello["server"]["version"]

    async def request(self, method: str, params: Mapping[str, Any], final: bool) -> Json:
        call_id = uuid.uuid4().hex
        inbox = self._inboxes[call_id] = asyncio.Queue()
        try:
            with contextlib.suppress(ConnectionError):
                await self._socket.send_json(
                    {"type": "req", "id": call_id, "method": method, "params": params}
                )
                while answer := await inbox.get():
                    if not answer.get("ok"):
                        raise self._refusal(answer.get("error") or {})
                    payload: Json = answer.get("payload") or {}
                    if not (final and payload.get("status") == "accepted"):
                        return payload
            raise GatewayDown(gettext_noop("The gateway closed the connection"))
        finally:
            del self._inboxes[call_id]

    async def close(self) -> None:
        await self._cleanup.aclose()
        if self._reader:
            await self._reader

    async def _read(self) -> None:
        try:
            async for message in self._socket:
                frame = message.json()
                if frame.get("type") == "res" and frame.get("id") in self._inboxes:
                    self._inboxes[frame["id"]].put_nowait(frame)
        except (ValueError, TypeError, AttributeError) as error:
            log.warning("Leaving the gateway, which sent something other than a JSON object: %r", error)
        finally:
            for inbox in self._inboxes.values():
                inbox.put_nowait(None)

    def _refusal(self, error: Json) -> GatewayError:
        details = error.get("details")
        if isinstance(details, dict) and details.get("reason") == _STARTING:
            return GatewayStarting(gettext_noop("The gateway is still starting"))
        precise_code = details.get("code") if isinstance(details, dict) else None
        message = str(error.get("message", "no reason given"))
        for secret in self._endpoint.credentials.values():
            message = message.replace(secret, "***")
        return GatewayRefused(str(precise_code or error.get("code", "UNKNOWN")), message)


def _trust(endpoint: Endpoint) -> aiohttp.Fingerprint | bool:
    """Pin the gateway's own certificate, which is self-signed and need not name the loopback address."""
    if endpoint.certificate is None:
        return True
    try:
        certificate = x509.load_pem_x509_certificate(endpoint.certificate.read_bytes())
    except (OSError, ValueError) as error:
        raise GatewayDown(gettext_noop("The gateway's TLS certificate file cannot be read")) from error
    return aiohttp.Fingerprint(hashlib.sha256(certificate.public_bytes(Encoding.DER)).digest())


def _key(identity_file: Path) -> Ed25519PrivateKey:
    name = identity_file.name
    try:
        return load_key(identity_file)
    except OSError as error:
        raise GatewayError(f"Cannot use the device key {name}: {error.strerror}") from error
    except (ValueError, TypeError) as error:
        raise GatewayError(f"The device key {name} is damaged; delete it to get a new one") from error
