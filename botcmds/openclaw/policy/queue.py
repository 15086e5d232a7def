"""What OpenClaw does with messages that arrive during a reply."""

from dataclasses import dataclass
from typing import Any

from botcmds.openclaw.config.load import dig, section
from botcmds.openclaw.releases import ReleaseTraits
from botcmds.openclaw.stores.base import Entry

CHAT_OVERRIDE = "/queue"


@dataclass(frozen=True)
class Queue:
    mode: str
    debounce_ms: int
    key: str | None
    """Where the mode comes from: a config key, this chat's `/queue`, or None for the default."""


def resolve_queue(traits: ReleaseTraits, config: dict[str, Any], channel: str, entry: Entry | None) -> Queue:
    queue, stored = section(config, "messages", "queue"), entry.raw if entry else {}
    modes: list[tuple[Any, str | None]] = [
        (stored.get("queueMode"), CHAT_OVERRIDE),
        (dig(queue, "byChannel", channel), f"messages.queue.byChannel.{channel}"),
        (queue.get("mode"), "messages.queue.mode"),
    ]
    known = (*traits.queue_modes, *traits.queue_aliases)
    mode, key = next((choice for choice in modes if choice[0] in known), (traits.queue_mode, None))
    waits = [
        stored.get("queueDebounceMs"),
        dig(queue, "debounceMsByChannel", channel),
        queue.get("debounceMs") if traits.queue_debounce_key else None,
    ]
    wait = next((wait for wait in waits if isinstance(wait, int)), traits.queue_debounce_ms)
    return Queue(traits.queue_aliases.get(mode, mode), wait, key)
