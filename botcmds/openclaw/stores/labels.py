"""The names that OpenClaw keeps for a chat, without the ids that it mixes into them."""

import re

from botcmds.openclaw.config.load import dig
from botcmds.openclaw.stores.base import Entry

_IDS = re.compile(r"(?: (?:user|channel))? id:\S+(?: topic:\S+)?$")
_ONLY_ID = re.compile(r"(?:[a-z]+:)+\S+|-?\d{3,}|o[cunm]t?_\w+")


def without_ids(label: object) -> str:
    """Empty where OpenClaw had no name, and wrote an id in its place."""
    name = _IDS.sub("", label.strip()) if isinstance(label, str) else ""
    return "" if _ONLY_ID.fullmatch(name) else name


def title_of(entry: Entry) -> str:
    """The group's title, or the name of the person in a DM. Empty if none is stored."""
    raw = entry.raw
    origins = dig(raw, "delivery", "origin", "label"), dig(raw, "origin", "label")
    labels = raw.get("label"), raw.get("groupChannel"), raw.get("subject"), *origins
    title = next(filter(None, map(without_ids, labels)), "")
    topic = without_ids(raw.get("topicName"))
    return " / ".join(filter(None, [title, "" if topic in title else topic]))
