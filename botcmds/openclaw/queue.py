"""What OpenClaw does with messages that arrive during a reply."""

from dataclasses import dataclass
from typing import Any

from botcmds.openclaw.config import dig, section
from botcmds.openclaw.releases import Rules
from botcmds.openclaw.store import Entry

CHAT_OVERRIDE = "/queue"


@dataclass(frozen=True)
class Queue:
    mode: str
    debounce_ms: int
    key: str | None
    """Where the mode comes from: a config key, this chat's `/queue`, or None for the default."""


def resolve_queue(rules: Rules, config: dict[str, Any], channel: str, entry: Entry | None) -> Queue:
    queue, stored = section(config, "messages", "queue"), entry.raw if entry else {}
    modes: list[tuple[Any, str | None]] = [
        (stored.get("queueMode"), CHAT_OVERRIDE),
        (dig(queue, "byChannel", channel), f"messages.queue.byChannel.{channel}"),
        (queue.get("mode"), "messages.queue.mode"),
    ]
    known = (*rules.queue_modes, *rules.queue_aliases)
    mode, key = next((choice for choice in modes if choice[0] in known), (rules.queue_mode, None))
    waits = [
        stored.get("queueDebounceMs"),
        dig(queue, "debounceMsByChannel", channel),
        queue.get("debounceMs") if rules.queue_debounce_key else None,
    ]
    wait = next((wait for wait in waits if isinstance(wait, int)), rules.queue_debounce_ms)
    return Queue(rules.queue_aliases.get(mode, mode), wait, key)
