"""lark-oapi's clients on our connections. The import takes seconds: do it off the event loop.

The SDK takes no proxy, blocks to fetch its token, and runs one socket for good on a global event loop.
Getting round that needs its private names. They are all in this file, and are why it is pinned below 1.8.
"""

import asyncio
import gc
import json
import logging
import re
import time
import warnings
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from copy import deepcopy
from functools import partial
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qs, urlsplit

import aiohttp

from botcmds.base.chat import Bot
from botcmds.base.i18n import t
from botcmds.base.text import excerpt
from botcmds.core.platforms import CannotListen, PlatformError

from ..network import NETWORK_ERRORS, path_to

# The SDK takes the thread's event loop when imported, and would leave a new one open.
with asyncio.Runner(), warnings.catch_warnings(action="ignore"), ExitStack() as _afterwards:
    # Collecting garbage among its 11,000 modules would stop every chat for 0.2 s, now and later.
    gc.disable()
    _afterwards.callback(gc.enable)
    _afterwards.callback(gc.freeze)
    import lark_oapi as lark
    from lark_oapi.core.exception import EventException
    from lark_oapi.core.http import transport
    from lark_oapi.ws.const import GEN_ENDPOINT_URI, HEADER_HANDSHAKE_MSG, SERVICE_ID

# It writes to standard output, and logs whole events and addresses that hold a ticket.
logging.getLogger("Lark").disabled = True
# Every async call of the SDK ends here, with the option that `Client` gave it.
transport.Transport.aexecute = staticmethod(lambda _config, request, option: option.execute(request, option))

__all__ = ["Client", "Refusal", "lark"]
log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 30
ATTEMPTS = 3
LONGEST_WAIT = 30
TOKEN_MARGIN = 600
MISSING_SCOPE = 99991672
NOT_PUBLISHED = 11205
STALE_TOKEN = (99991661, 99991663)
RATE_LIMITED = (99991400, 230020)
BAD_CREDENTIALS = (10003, 10014, 10015)
_SCOPE = re.compile(r"\b[a-z_]+:[a-z_][a-z_.:]*[a-z]")


class Refusal(PlatformError):
    """Feishu answered, with an error code."""

    def __init__(self, answer: dict[str, Any]) -> None:
        self.code: int = answer["code"]
        reason = str(answer.get("msg", ""))
        if self.code == MISSING_SCOPE and (scope := _SCOPE.search(reason)):
            text = t("The Feishu app lacks the scope `{scope}`. Add it and publish the app.", scope=scope[0])
        elif self.code == NOT_PUBLISHED:
            text = t("The Feishu app has no bot yet. Add the Bot feature and publish a version.")
        else:
            text = t("Feishu refused: {reason} ({code})", reason=excerpt(reason, 200), code=self.code)
        super().__init__(str(text))


class Client:
    """One app's calls, with its tenant token and retries, and its long connection."""

    def __init__(self, bot: Bot) -> None:
        self.bot, self.domain = bot, _domain(bot)
        self.sdk = lark.Client.builder().app_id(bot.app_id).enable_set_token(True).build()
        connector, proxy = path_to(self.domain, bot)
        self._http = aiohttp.ClientSession(
            connector=connector,
            proxy=proxy,
            timeout=aiohttp.ClientTimeout(120, sock_connect=20, sock_read=20),
            json_serialize=lark.JSON.marshal,
        )
        self._token, self._token_expires = "", 0.0
        self._token_lock = asyncio.Lock()

    async def call(self, method: Callable[[Any, Any], Awaitable[Any]], builder: Any) -> Any:
        """The response of one of `sdk`'s async methods. Raises PlatformError."""
        request = builder.build()
        try:
            # A copy, as the SDK takes the files out of the request.
            return await method(deepcopy(request), self._option(await self._tenant_token()))
        except Refusal as refusal:
            if refusal.code not in STALE_TOKEN:
                raise
        self._token_expires = 0
        return await method(request, self._option(await self._tenant_token()))

    async def log_in(self) -> None:
        """Raises CannotListen for bad credentials."""
        await self._tenant_token()

    async def bot_info(self) -> dict[str, Any]:
        request = lark.BaseRequest.builder().http_method(lark.HttpMethod.GET).uri("/open-apis/bot/v3/info")
        response = await self.call(self.sdk.arequest, request.token_types({lark.AccessTokenType.TENANT}))
        return json.loads(response.raw.content).get("bot") or {}

    async def message(self, message_id: str) -> Any:
        """A card comes as it was sent, not as a note to upgrade the client."""
        request = lark.im.v1.GetMessageRequest.builder().message_id(message_id)
        request.card_msg_content_type("user_card_content")
        found = (await self.call(self.sdk.im.v1.message.aget, request)).data
        if not found or not found.items:
            raise PlatformError(str(t("Feishu did not return the message.")))
        return found.items[0]

    async def receive(self, dispatcher: Any, ready: Callable[[], None]) -> None:
        """Runs the SDK's frames, pings and acknowledgements until cancelled or the connection ends."""
        credentials = {"AppID": self.bot.app_id, "AppSecret": self.bot.secret}
        answer = await self._send("POST", self.domain + GEN_ENDPOINT_URI, json=credentials)
        endpoint = lark.ws.model.Endpoint(answer.get("data"))
        async with await self._open(endpoint.URL) as socket:
            handler = SimpleNamespace(_do_without_validation=partial(_dispatch, dispatcher))
            client = lark.ws.Client(self.bot.app_id, self.bot.secret, event_handler=handler)
            client._conn = SimpleNamespace(send=socket.send_bytes)
            client._service_id = parse_qs(urlsplit(endpoint.URL).query)[SERVICE_ID][0]
            if endpoint.ClientConfig:
                client._configure(endpoint.ClientConfig)
            pings = asyncio.create_task(client._ping_loop())
            try:
                ready()
                async for frame in socket:
                    if frame.type is aiohttp.WSMsgType.BINARY:
                        await client._handle_message(frame.data)
            finally:
                client._cache._cron.cancel()
                client._ping_interval = 0  # Cancelled during a ping, the loop still sleeps once.
                pings.cancel()
                await asyncio.wait([pings])
        raise PlatformError("the connection to Feishu was closed")

    async def aclose(self) -> None:
        await self._http.close()

    async def _open(self, url: str) -> aiohttp.ClientWebSocketResponse:
        timeout = aiohttp.ClientWSTimeout(ws_close=0.5)
        try:
            return await self._http.ws_connect(url, heartbeat=HEARTBEAT_SECONDS, timeout=timeout)
        except aiohttp.WSServerHandshakeError as error:
            reason = error.headers.get(HEADER_HANDSHAKE_MSG) if error.headers else None
            raise PlatformError(f"Feishu refused the connection: {reason or error.status}") from None
        except NETWORK_ERRORS as error:
            raise _unreachable(error) from None

    async def _tenant_token(self) -> str:
        async with self._token_lock:
            if time.time() >= self._token_expires:
                answer = json.loads((await self._request_token()).raw.content)
                self._token = answer["tenant_access_token"]
                self._token_expires = time.time() + answer["expire"] - TOKEN_MARGIN
            return self._token

    async def _request_token(self) -> Any:
        request = lark.auth.v3.InternalTenantAccessTokenRequest.builder()
        request.request_body({"app_id": self.bot.app_id, "app_secret": self.bot.secret})
        try:
            return await self.sdk.auth.v3.tenant_access_token.ainternal(request.build(), self._option())
        except Refusal as refusal:
            if refusal.code not in BAD_CREDENTIALS:
                raise
        text = t("Feishu refused the app id or secret. An app on Lark needs the domain `lark`.")
        raise CannotListen(str(text))

    def _option(self, token: str | None = None) -> Any:
        option = lark.RequestOption.builder().tenant_access_token(token).build()
        option.execute = self._execute
        return option

    async def _execute(self, request: Any, option: Any) -> Any:
        url = transport._build_url(self.domain, request.uri, request.paths)
        body = {"data": _form(request)} if request.files else {"json": request.body}
        headers = transport._build_header(request, option)
        answer = await self._send(
            request.http_method.name, url, params=request.queries, headers=headers, **body
        )
        response = lark.RawResponse()
        response.status_code, response.content = 200, json.dumps(answer).encode()
        return response

    async def _send(self, method: str, url: str, **arguments: Any) -> dict[str, Any]:
        """Repeating is safe: a new message carries a `uuid`, by which Feishu drops a second copy."""
        failure, wait = PlatformError(), 0.0
        for attempt in range(ATTEMPTS):
            if attempt:
                await asyncio.sleep(min(wait, LONGEST_WAIT))
            wait = 0.5 * 2**attempt
            try:
                async with self._http.request(method, url, **arguments) as response:
                    answer = _answer(response.status, await response.read())
            except NETWORK_ERRORS as error:
                failure = _unreachable(error)
                continue
            if answer["code"] == 0:
                return answer
            failure = Refusal(answer)
            if response.status != 429 and response.status < 500 and failure.code not in RATE_LIMITED:
                break
            if (reset := response.headers.get("x-ogw-ratelimit-reset", "")).isdecimal():
                wait = int(reset)
        raise failure


def _dispatch(dispatcher: Any, event: bytes) -> object:
    try:
        return dispatcher._do_without_validation(event)
    except EventException as unhandled:
        # Left unacknowledged, an event of a kind that we do not use would come again for hours.
        log.debug("feishu: an event was ignored: %s", unhandled.msg)
        return None
    except Exception:
        log.exception("feishu: an event could not be read")
        raise


def _domain(bot: Bot) -> str:
    named: dict[str, str] = {"": lark.FEISHU_DOMAIN, "feishu": lark.FEISHU_DOMAIN, "lark": lark.LARK_DOMAIN}
    domain = named.get(bot.api_root.lower(), bot.api_root.rstrip("/"))
    if not re.match(r"https?://[^/]", domain):
        raise CannotListen(str(t("The Feishu `domain` must be `feishu`, `lark` or an https address.")))
    return domain


def _unreachable(error: Exception) -> PlatformError:
    # Only the kind of error: its message may quote a ticket or a proxy's password.
    return PlatformError(str(t("Feishu cannot be reached ({reason}).", reason=type(error).__name__)))


def _form(request: Any) -> aiohttp.Payload:
    form = aiohttp.FormData(request.body)
    for field, file in request.files.items():
        form.add_field(field, file.getvalue(), filename=request.body["file_name"])
    return form()


def _answer(status: int, body: bytes) -> dict[str, Any]:
    try:
        answer = json.loads(body)
    except ValueError:
        answer = None
    if isinstance(answer, dict) and "code" in answer:
        return answer
    return {"code": status, "msg": "not an answer of its API"}
