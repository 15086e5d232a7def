"""Sends the SDK's requests, whose own transport blocks for the token and takes no proxy setting."""

import asyncio
import json
import re
import time
from functools import partial
from typing import Any

import aiohttp

from botcmds.base.chat import Bot
from botcmds.base.i18n import t
from botcmds.base.text import excerpt
from botcmds.core.platforms import CannotListen, PlatformError

from ..network import NETWORK_ERRORS, path_to
from . import sdk

ATTEMPTS = 3
LONGEST_WAIT = 30
TOKEN_MARGIN = 600
MISSING_SCOPE = 99991672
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
        else:
            text = t("Feishu refused: {reason} ({code})", reason=excerpt(reason, 200), code=self.code)
        super().__init__(str(text))


def domain_of(bot: Bot) -> str:
    named: dict[str, str] = {"": sdk.FEISHU_DOMAIN, "feishu": sdk.FEISHU_DOMAIN, "lark": sdk.LARK_DOMAIN}
    domain = named.get(bot.api_root.lower(), bot.api_root.rstrip("/"))
    if not re.match(r"https?://[^/]", domain):
        raise CannotListen(str(t("The Feishu `domain` must be `feishu`, `lark` or an https address.")))
    return domain


def _session(domain: str, chosen_proxy: str) -> aiohttp.ClientSession:
    connector, proxy = path_to(domain, chosen_proxy)
    return aiohttp.ClientSession(
        connector=connector,
        proxy=proxy,
        timeout=aiohttp.ClientTimeout(120, sock_connect=20, sock_read=20),
        json_serialize=partial(json.dumps, ensure_ascii=False),  # as a card's size was counted
    )


class Api:
    """One app's REST calls, with its tenant token and retries."""

    def __init__(self, bot: Bot) -> None:
        self.bot = bot
        self.domain = domain_of(bot)
        self.http = _session(self.domain, bot.proxy)
        self._token, self._token_expires = "", 0.0
        self._token_lock = asyncio.Lock()

    async def call(self, request: Any) -> dict[str, Any]:
        """The `data` of the answer to one of the SDK's requests."""
        return (await self._authorised(request)).get("data") or {}

    async def bot_info(self) -> dict[str, Any]:
        request = sdk.BaseRequest.builder().http_method(sdk.HttpMethod.GET).uri("/open-apis/bot/v3/info")
        return (await self._authorised(request.build())).get("bot") or {}

    async def message(self, message_id: str) -> Any:
        """As the SDK's Message. A card comes as it was sent, not as a note to upgrade the client."""
        request = sdk.GetMessageRequest.builder().message_id(message_id)
        data = await self.call(request.card_msg_content_type("user_card_content").build())
        if not data.get("items"):
            raise PlatformError(str(t("Feishu did not return the message.")))
        return sdk.Message(data["items"][0])

    async def socket_endpoint(self) -> Any:
        credentials = {"AppID": self.bot.app_id, "AppSecret": self.bot.secret}
        url = self.domain + sdk.socket_constants.GEN_ENDPOINT_URI
        return sdk.Endpoint((await self._send("POST", url, json=credentials)).get("data"))

    async def close(self) -> None:
        await self.http.close()

    async def _authorised(self, request: Any) -> dict[str, Any]:
        url = sdk.build_url(self.domain, request.uri, request.paths)
        body = {"data": _form(request)} if request.files else {"json": request.body}

        async def attempt() -> dict[str, Any]:
            headers = {"Authorization": f"Bearer {await self._tenant_token()}"}
            return await self._send(
                request.http_method.name, url, params=request.queries, headers=headers, **body
            )

        try:
            return await attempt()
        except Refusal as refusal:
            if refusal.code not in STALE_TOKEN:
                raise
        self._token_expires = 0
        return await attempt()

    async def _tenant_token(self) -> str:
        async with self._token_lock:
            if time.time() < self._token_expires:
                return self._token
            url = f"{self.domain}/open-apis/auth/v3/tenant_access_token/internal"
            try:
                answer = await self._send(
                    "POST", url, json={"app_id": self.bot.app_id, "app_secret": self.bot.secret}
                )
            except Refusal as refusal:
                if refusal.code not in BAD_CREDENTIALS:
                    raise
                text = t("Feishu refused the app id or secret. An app on Lark needs the domain `lark`.")
                raise CannotListen(str(text)) from None
            self._token = str(answer["tenant_access_token"])
            self._token_expires = time.time() + answer["expire"] - TOKEN_MARGIN
            return self._token

    async def _send(self, method: str, url: str, **arguments: Any) -> dict[str, Any]:
        """Repeating is safe: a new message carries a `uuid`, by which Feishu drops a second copy."""
        failure, wait = PlatformError(), 0.0
        for attempt in range(ATTEMPTS):
            if attempt:
                await asyncio.sleep(min(wait, LONGEST_WAIT))
            wait = 0.5 * 2**attempt
            try:
                async with self.http.request(method, url, **arguments) as response:
                    answer = _answer(response.status, await response.read())
            except NETWORK_ERRORS as error:
                failure = unreachable(error)
                continue
            if answer["code"] == 0:
                return answer
            failure = Refusal(answer)
            if response.status != 429 and response.status < 500 and failure.code not in RATE_LIMITED:
                break
            if (reset := response.headers.get("x-ogw-ratelimit-reset", "")).isdecimal():
                wait = int(reset)
        raise failure


def unreachable(error: Exception) -> PlatformError:
    # Only the kind of error: its message may quote a ticket or a proxy's password.
    return PlatformError(str(t("Feishu cannot be reached ({reason}).", reason=type(error).__name__)))


def _form(request: Any) -> aiohttp.Payload:
    form = aiohttp.FormData(request.body)
    for field, (name, content, media_type) in request.files.items():
        form.add_field(field, content, filename=name, content_type=media_type)
    return form()


def _answer(status: int, body: bytes) -> dict[str, Any]:
    try:
        answer = json.loads(body)
    except ValueError:
        answer = None
    if isinstance(answer, dict) and "code" in answer:
        return answer
    return {"code": status, "msg": "not an answer of its API"}
