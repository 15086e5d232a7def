"""One scratch session on the gateway: its turns, and what the gateway says of each."""

import asyncio
import re
import secrets
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace

from botcmds.base.reply import Problem
from botcmds.base.text import excerpt
from botcmds.core.context import Context
from botcmds.features.probe.cleanup import delete_session, note_session
from botcmds.features.probe.guard import is_guarded, require_own_runtime
from botcmds.features.probe.stand_in import MEMORY_TEST_MARKER, StandIn
from botcmds.openclaw.channels.keys import PROBE_MARKER
from botcmds.openclaw.config.load import dig, items, section
from botcmds.openclaw.rpc.protocol import GatewayDown, GatewayRefused, Json
from botcmds.openclaw.stores.base import Entry, Store

TURN_SECONDS = 300
_GRACE_SECONDS = 30
_ABORT_SECONDS = 10
_KEY_LIKE = re.compile(r"\b(?:sk|key|Bearer)[-_ ][\w*.-]{6,}|(?=[\w+/=-]{0,60}\d)[\w+/=-]{20,}")


class TurnFailed(Exception):
    def __init__(self, kind: str, detail: str = "") -> None:
        self.kind, self.detail = kind, detail


@dataclass(frozen=True)
class Answer:
    text: str
    model: str = ""
    tokens: int = 0
    files: dict[str, int] | None = None
    earlier_messages: int | None = None
    """How many went with the question, on releases that say."""
    summary: str | None = field(default=None, repr=False)
    """What a compaction had put in the opening's place by the time of this reply."""
    was_reset: bool = False
    tools: tuple[str, ...] = ()
    """Those that the model was offered directly."""
    calls: tuple[Json, ...] = field(default=(), repr=False)
    """In a memory test, each tool call and each result, as the plugin noted them."""


class Scratch:
    def __init__(
        self, context: Context, stand_in: StandIn, key: str, *, only_files: str | None = None
    ) -> None:
        """With `only_files`, OpenClaw loads no workspace file and the model gets that text instead."""
        self._context, self._stand_in, self._key = context, stand_in, key
        self._only_files = only_files
        self._session_id = ""
        self._beginning: tuple[str, int | None] | None = None
        self._summary: str | None = None
        self._call: asyncio.Task[Json] | None = None

    async def open(self) -> None:
        """Raises Problem if its tools cannot be taken away."""
        note_session(self._context, self._key)
        # A session that `agent` creates is announced in the owner's own conversation. This one is not.
        key, overrides = {"key": self._key}, self._stand_in.overrides
        if "model" in overrides and self._stand_in.view.traits.patch_saves_model:
            await self._request("sessions.patch", key)
            await self._request("sessions.create", key | {"model": overrides["model"]})
            overrides = {name: value for name, value in overrides.items() if name != "model"}
        created = await self._request("sessions.patch", key | overrides)
        self._note_id(str(dig(created, "entry", "sessionId")))
        require_own_runtime(
            self._stand_in.view, self._stand_in.conversation.agent, section(created, "resolved")
        )

    async def ask(self, message: str) -> Answer:
        await self._require_guard()
        outcome = await self._request("agent", self._parameters(message))
        meta, payloads = section(outcome, "result", "meta"), items(outcome, "result", "payloads")
        calls = []
        if MEMORY_TEST_MARKER in self._key:
            calls = items(
                await self._request("botcmds.probe.calls", {"sessionKey": self._key}, final=False), "calls"
            )
        if calls:
            # OpenClaw adds a warning of its own about a call that was blocked.
            payloads = [each for each in payloads if not dig(each, "isError")]
        text = "\n".join(str(dig(payload, "text") or "") for payload in payloads).strip()
        if outcome.get("status") == "timeout" or meta.get("aborted"):
            raise TurnFailed("timeout")
        # Older releases hand back the provider's error as if it were the reply.
        is_error = meta.get("stopReason") == "error" or any(dig(each, "isError") for each in payloads)
        if is_error or meta.get("error") or outcome.get("status") != "ok":
            raise TurnFailed("model", self._without_secrets(text))
        if text in ("", "NO_REPLY") and not calls:
            raise TurnFailed("empty")
        return replace(await self._answer(text, meta), calls=tuple(calls))

    async def compact(self) -> None:
        """Has OpenClaw summarise the session now, as it would once the model's window is full."""
        await self._require_guard()
        outcome = await self._request("sessions.compact", {"key": self._key}, final=False)
        if not outcome.get("compacted"):
            raise TurnFailed("compaction", self._without_secrets(str(outcome.get("reason") or "")))

    async def close(self) -> bool:
        """Whether it is gone. Deleting also aborts a run that is still going."""
        if (call := self._call) and not call.done():
            await delete_session(self._context, self._key, is_idle=False)
            await asyncio.wait([call], timeout=_ABORT_SECONDS)
        is_idle = call is None or call.done()
        if call:
            call.cancel()
            await asyncio.gather(call, return_exceptions=True)
        return await delete_session(self._context, self._key, is_idle=is_idle) and is_idle

    async def _require_guard(self) -> None:
        try:
            if not await is_guarded(self._context):
                raise TurnFailed("unguarded")
        except (GatewayDown, GatewayRefused):
            raise TurnFailed("gateway") from None

    def _parameters(self, message: str) -> Json:
        stand_in = self._stand_in
        parameters: Json = {
            "sessionKey": self._key,
            "message": message,
            "idempotencyKey": PROBE_MARKER + secrets.token_hex(12),
            "accountId": stand_in.conversation.chat.account,
            "deliver": False,
            "timeout": TURN_SECONDS,
            # OpenClaw neither indexes nor consolidates a turn that is marked as recalled text, archived
            # or not. The key lets the plugin know these messages when a memory flush reads them.
            "inputProvenance": {
                "kind": "internal_system",
                "sourceTool": "memory_search",
                "sourceSessionKey": self._key,
            },
        }
        if stand_in.view.traits.held_sessions:
            # A timed reset would have the session-memory hook save the probe as a daily note.
            parameters["expectedExistingSessionId"] = self._session_id
        if self._only_files is not None:
            parameters["bootstrapContextMode"] = "lightweight"
            parameters["extraSystemPrompt"] = self._only_files
        return parameters

    async def _request(self, method: str, parameters: Json, *, final: bool = True) -> Json:
        call = self._context.gateway.call(method, parameters, TURN_SECONDS + 2 * _GRACE_SECONDS, final=final)
        self._call = asyncio.create_task(call)
        # Not awaited directly, so that it outlives a stop and `close` can tell when it has ended.
        if not (await asyncio.wait([self._call], timeout=TURN_SECONDS + _GRACE_SECONDS))[0]:
            raise TurnFailed("timeout")
        try:
            return self._call.result()
        except GatewayRefused as error:
            raise TurnFailed("model", self._without_secrets(error.message)) from None
        except GatewayDown:
            raise TurnFailed("gateway") from None

    async def _answer(self, text: str, meta: Json) -> Answer:
        about, listed = section(meta, "agentMeta"), dig(meta, "systemPromptReport", "injectedWorkspaceFiles")
        self._note_id(str(about.get("sessionId") or self._session_id))
        files = None
        if isinstance(listed, list):
            loaded = (file for file in listed if file.get("injectedChars") and not file.get("missing"))
            files = {file["name"]: file["injectedChars"] for file in loaded}
        was_reset = False
        with suppress(Problem):
            was_reset = await self._read_store()
        return Answer(
            text,
            f"{about.get('provider')}/{about.get('model')}",
            int(dig(about, "usage", "total") or 0),
            files,
            dig(about, "contextBudgetStatus", "messageCount"),
            self._summary,
            was_reset,
            tuple(str(dig(tool, "name")) for tool in items(meta, "systemPromptReport", "tools", "entries")),
        )

    async def _read_store(self) -> bool:
        """Notes the summary in force, and returns whether the session has been reset."""
        store = self._stand_in.view.store(self._stand_in.conversation.agent)
        if (entry := await store.fetch(self._key)) is None:
            return False

        beginning = self._session_id, entry.started_at
        self._beginning = self._beginning or beginning
        if entry.compactions:
            self._summary = await asyncio.to_thread(_summary_in_force, store, entry) or self._summary
            return False
        return beginning != self._beginning

    def _note_id(self, session_id: str) -> None:
        if session_id != self._session_id:
            self._session_id = session_id
            note_session(self._context, self._key, session_id)

    def _without_secrets(self, text: str) -> str:
        """Providers quote the key that they refuse."""
        for provider in section(self._stand_in.view.data, "models", "providers").values():
            if isinstance(secret := dig(provider, "apiKey"), str) and secret:
                text = text.replace(secret, "***")
        return excerpt(_KEY_LIKE.sub("***", text), 200)


def _summary_in_force(store: Store, entry: Entry) -> str | None:
    pointer = store.current(entry)
    replied = store.messages(pointer, 1, newest_first=True)
    # A compaction that followed the reply counts only from the next turn.
    until = replied[0].at if replied and replied[0].at else 0
    compactions = [event for at, event in store.compaction_events(pointer) if at < until]
    if not compactions:
        return None
    # Older releases may compact and yet keep every message, the opening included.
    with closing(store.events(pointer, newest_first=False)) as events:
        for _, event in events:
            if event.get("id") == compactions[-1].get("firstKeptEntryId"):
                return None
            if dig(event, "message", "role") == "user":
                break
    return str(compactions[-1].get("summary") or "-")
