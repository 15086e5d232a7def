"""What a conversation's latest events show of models, tools and errors. Reads a bounded part of them."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from botcmds.openclaw.config.load import dig, items, section
from botcmds.openclaw.stores.base import Store
from botcmds.openclaw.stores.branch import END, Placed, role_of
from botcmds.openclaw.stores.transcripts import Event, Pointer, time_of

_EVENTS_READ = 100
_TURNS_AN_IMAGE_LASTS = 3
_OWN_PROVIDER = "openclaw"
"""Marks a message that OpenClaw itself put in, such as the copy of one sent from elsewhere."""
_SEARCH_TOOL = "memory_search"
_SEARCH_IS_OFF = re.compile(r'(?:^|[{,])(?:\s|\\+n)*\\*"(?:disabled|unavailable)\\*":\s*true')
_MORE_TO_READ = re.compile(r"Use offset=\d+ to continue\.\]$")
_OVERFLOW = re.compile(
    r"context[ _](?:overflow|length|window)|(?:prompt|input|request)[ _](?:is )?too[ _](?:long|large)"
    r"|compaction failed|上下文.{0,4}(?:过长|超)",
    re.IGNORECASE,
)


class Switch(NamedTuple):
    """Models are named `provider/model`."""

    before: str
    after: str
    at: int | None


@dataclass(frozen=True)
class Turns:
    """Each property that gives a time is None if there is no such trace."""

    events: Sequence[Placed] = ()
    """Newest first."""
    rewound_at: int | None = None

    @cached_property
    def replies(self) -> list[tuple[str, int | None]]:
        """Who wrote each, and when."""
        messages = ((section(event, "message"), time_of(event)) for event in self._of_role("assistant"))
        return [
            (f"{message['provider']}/{message['model']}", at)
            for message, at in messages
            if message.get("model")
            and message.get("provider") not in (None, _OWN_PROVIDER)
            and message.get("stopReason") != "error"
        ]

    @property
    def switch(self) -> Switch | None:
        changes = (Switch(old, new, at) for (new, at), (old, _) in pairwise(self.replies) if new != old)
        return next(changes, None)

    @property
    def overflowed_at(self) -> int | None:
        """The last reply is the provider's refusal of a request that was too long."""
        last = next(self._of_role("assistant"), {})
        return time_of(last) if _OVERFLOW.search(str(dig(last, "message", "errorMessage") or "")) else None

    @property
    def search_failed_at(self) -> int | None:
        """The latest memory search reported that it cannot run."""
        # Newer releases reach the tool through a catalogue, so only the call names it.
        calls = {
            part.get("id")
            for event in self._of_role("assistant")
            for part in items(event, "message", "content")
            if dig(part, "name") == "tool_call" and _SEARCH_TOOL in json.dumps(part.get("arguments"))
        }
        for event in self._of_role("toolResult"):
            message = section(event, "message")
            if message.get("toolName") == _SEARCH_TOOL or message.get("toolCallId", "") in calls:
                return time_of(event) if _SEARCH_IS_OFF.search(_text(event)) else None
        return None

    @property
    def tool_result_cut_at(self) -> int | None:
        # A file comes in parts, so only the last part that was read says whether the rest was left.
        cut = (
            event
            for later, event in enumerate(self._of_role("toolResult"))
            if "characters truncated" in (end := _text(event)[-400:])
            or (not later and _MORE_TO_READ.search(end))
        )
        return time_of(next(cut, {}))

    @property
    def tool_results_pruned_at(self) -> int | None:
        """OpenClaw writes this event after any tool call, so it has to list a result that was changed."""
        event = next(self._custom("openclaw.cache-ttl"), {})
        is_changed = any(dig(each, "texts") for each in items(event, "data", "frozenToolResults"))
        return time_of(event) if is_changed or items(event, "data", "prunedToolResults") else None

    @property
    def queue_overflowed_at(self) -> int | None:
        return time_of(
            next((each for each in self._of_role("user") if "[Queue overflow]" in _text(each)), {})
        )

    @property
    def dropped_image_at(self) -> int | None:
        """When the latest image was sent, if it is too many turns back to be sent again."""
        for later, event in enumerate(self._of_role("user")):
            parts = items(event, "message", "content")
            media = items(event, "message", "__openclaw", "media")
            kinds = [dig(each, name) for each in (*parts, *media) for name in ("type", "kind", "contentType")]
            if any(str(kind).startswith("image") for kind in kinds):
                return time_of(event) if later >= _TURNS_AN_IMAGE_LASTS else None
        return None

    @property
    def has_had_files(self) -> bool:
        """Since the last compaction, a turn was marked as the one that got the workspace files."""
        since = Turns(list(takewhile(lambda placed: placed[1].get("type") != "compaction", self.events)))
        return any(since._custom("openclaw:bootstrap-context:full"))

    def _of_role(self, role: str) -> Iterator[Event]:
        return (event for _, event in self.events if role_of(event) == role)

    def _custom(self, kind: str) -> Iterator[Event]:
        return (event for _, event in self.events if event.get("customType") == kind)


def read_turns(store: Store, pointer: Pointer | None) -> Turns:
    if pointer is None:
        return Turns()
    with store.branch(pointer) as branch:
        latest = islice(branch.backwards(END if pointer.end is None else pointer.end), _EVENTS_READ)
        events = list(takewhile(lambda placed: placed[1].get("type") != "reset", latest))
        leaves = (event for _, event in events if event.get("type") == "leaf")
        return Turns(events, time_of(branch.unlisted_leaf() or next(leaves, {})))


def is_cli_model(name: str) -> bool:
    return name.partition("/")[0].endswith("-cli")


def _text(event: Event) -> str:
    content = dig(event, "message", "content")
    parts = (dig(part, "text") for part in items(event, "message", "content"))
    return content if isinstance(content, str) else "\n".join(part for part in parts if isinstance(part, str))
