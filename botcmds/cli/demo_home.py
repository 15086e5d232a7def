"""A made-up OpenClaw home for the demo, and just enough of a gateway to keep its records."""

import json
import os
import uuid
from datetime import UTC, time
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from botcmds.base.chat import Chat, Sender
from botcmds.base.durations import DAY, HOUR, MINUTE
from botcmds.base.i18n import t
from botcmds.base.times import local, next_time, now_ms
from botcmds.core.conversation import find_conversation
from botcmds.openclaw.view import View
from botcmds.sessions.forecast import forecast_by_rule

PERSON = "10001"
CHATS = {
    "dm": Chat("telegram", PERSON, False),
    "group": Chat("telegram", "-100200", True),
    "topic": Chat("telegram", "-100300", True, "7"),
}
_ZONE = "Asia/Shanghai"
_CONFIG = """{
  session: {
    // Pasted as a cure for forgetting.
    reset: { mode: "idle", idleMinutes: 10080 },
    resetByType: {
      thread: { mode: "daily", atHour: 4 },
    },
  },
}
"""


class Sample:
    """Its release keeps sessions in plain files, which are simple to make up."""

    def __init__(self, root: Path, ahead: int = 0) -> None:
        state = root / "openclaw"
        self._sessions = state / "agents" / "main" / "sessions"
        self._entries: dict[str, dict[str, Any]] = {}
        self._ahead = ahead
        self._last_turn = ""
        for folder in (self._sessions, state / "workspace"):
            folder.mkdir(parents=True)
        (state / "openclaw.json").write_bytes(_CONFIG.encode())
        last_week = (self.now - 7 * DAY) / 1000
        os.utime(state / "openclaw.json", (last_week, last_week))
        self.env = {
            "HOME": str(root),
            "OPENCLAW_STATE_DIR": str(state),
            "BOTCMDS_HOME": str(root / "botcmds"),
            "BOTCMDS_OPENCLAW_VERSION": "2026.7.1",
            "BOTCMDS_TIMEZONE": _ZONE,
            "BOTCMDS_GATEWAY_URL": "ws://127.0.0.1:0",  # No port, so never a real gateway.
        }

    @property
    def now(self) -> int:
        return now_ms() + self._ahead

    def wait(self, span: int) -> None:
        self._ahead = min(self._ahead + span, 3650 * DAY)

    async def tell_story(self, view: View) -> None:
        """Overnight the topic was reset, and the DM grew until it was compacted. The group lost nothing."""
        dawn = next_time(time(4), self.now - DAY, ZoneInfo(_ZONE))
        last_night, lately = dawn - 5 * HOUR, max(dawn, self.now - 20 * MINUTE)
        plan, question = str(t("We leave for Hangzhou on Friday.")), str(t("When do we leave?"))
        await self.talk(view, CHATS["dm"], str(t("The spare key is under the blue flowerpot.")), last_night)
        await self.talk(view, CHATS["dm"], str(t("Help me plan a trip to Hangzhou.")), last_night + HOUR)
        for name in ("group", "topic"):
            await self.talk(view, CHATS[name], plan, last_night)
            await self.talk(view, CHATS[name], question, lately)
        await self.talk(view, CHATS["dm"], str(t("Which hotel is nearest to the lake?")), lately)
        await self._compact(view, CHATS["dm"], str(t("The user is planning a trip to Hangzhou.")), lately)

    async def talk(self, view: View, chat: Chat, text: str, at: int) -> bool:
        """Record a turn. Returns whether it began a new conversation."""
        conversation = await find_conversation(view, chat, Sender(PERSON))
        verdict, entry = (
            forecast_by_rule(view, conversation, at).verdict,
            self._entries.get(conversation.key, {}),
        )
        if is_new := verdict is None or verdict.is_expired:
            if entry:
                ended = self._transcript(entry)
                ended.rename(f"{ended}.reset.{_stamp(at).replace(':', '-')}")
            family = [*entry.get("usageFamilySessionIds", []), str(uuid.uuid4())]
            entry = {"sessionId": family[-1], "usageFamilySessionIds": family, "sessionStartedAt": at}
            self._append(entry, at, type="session")
        asked = {"role": "user", "content": text, "__openclaw": {"senderId": PERSON}}
        self._last_turn = self._append(entry, at, type="message", message=asked)
        self._append(entry, at, type="message", message={"role": "assistant", "content": str(t("Noted."))})
        tokens = {"totalTokens": entry.get("totalTokens", 12_000) + 900, "contextTokens": 120_000}
        self._save(conversation.key, {**entry, **tokens, "updatedAt": at, "lastInteractionAt": at})
        return is_new

    async def _compact(self, view: View, chat: Chat, summary: str, at: int) -> None:
        """Replace all but the turn just taken by a summary."""
        key = (await find_conversation(view, chat, Sender(PERSON))).key
        entry = self._entries[key]
        self._append(entry, at, type="compaction", summary=summary, firstKeptEntryId=self._last_turn)
        self._save(key, {**entry, "compactionCount": 1})

    def _append(self, entry: dict[str, Any], at: int, **event: object) -> str:
        """Returns the event's id."""
        event_id = uuid.uuid4().hex[:8]
        with self._transcript(entry).open("a", encoding="utf-8") as file:
            file.write(json.dumps({**event, "id": event_id, "timestamp": _stamp(at)}) + "\n")
        return event_id

    def _save(self, key: str, entry: dict[str, Any]) -> None:
        self._entries[key] = entry
        draft = self._sessions / "draft"
        draft.write_text(json.dumps(self._entries), encoding="utf-8")
        draft.replace(self._sessions / "sessions.json")

    def _transcript(self, entry: dict[str, Any]) -> Path:
        return self._sessions / f"{entry['sessionId']}.jsonl"


def _stamp(at: int) -> str:
    return local(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
