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
        """Someone made a plan in every chat last night, and asked about it after 04:00."""
        dawn = next_time(time(4), self.now - DAY, ZoneInfo(_ZONE))
        for chat in CHATS.values():
            await self.talk(view, chat, "We leave for Hangzhou on Friday.", dawn - 5 * HOUR)
            await self.talk(view, chat, "When do we leave?", max(dawn, self.now - 20 * MINUTE))

    async def talk(self, view: View, chat: Chat, text: str, at: int) -> bool:
        """Record a turn. Returns whether it began a new conversation."""
        conversation = await find_conversation(view, chat, Sender(PERSON))
        verdict, entry = (
            forecast_by_rule(view, conversation, at).verdict,
            self._entries.get(conversation.key, {}),
        )
        stamp = local(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        events: list[dict[str, Any]] = []
        if is_new := verdict is None or verdict.is_expired:
            if entry:
                ended = self._transcript(entry)
                ended.rename(f"{ended}.reset.{stamp.replace(':', '-')}")
            family = [*entry.get("usageFamilySessionIds", []), str(uuid.uuid4())]
            entry = {"sessionId": family[-1], "usageFamilySessionIds": family, "sessionStartedAt": at}
            events.append({"type": "session"})
        for role, content in (("user", text), ("assistant", "Noted.")):
            events.append({"type": "message", "message": {"role": role, "content": content}})
        with self._transcript(entry).open("a", encoding="utf-8") as file:
            file.writelines(json.dumps({**event, "timestamp": stamp}) + "\n" for event in events)
        tokens = {"totalTokens": entry.get("totalTokens", 12_000) + 900, "contextTokens": 120_000}
        self._entries[conversation.key] = {**entry, **tokens, "updatedAt": at, "lastInteractionAt": at}
        draft = self._sessions / "draft"
        draft.write_text(json.dumps(self._entries), encoding="utf-8")
        draft.replace(self._sessions / "sessions.json")
        return is_new

    def _transcript(self, entry: dict[str, Any]) -> Path:
        return self._sessions / f"{entry['sessionId']}.jsonl"
