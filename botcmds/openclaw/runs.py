"""Whether the assistant is at work on a reply, as far as the store shows."""

from botcmds.openclaw.stores.base import Entry, Store


def is_locked(store: Store, entry: Entry) -> bool:
    """Older releases record no status, but hold a lock beside the transcript during a run."""
    names = (entry.file, f"{entry.session_id}.jsonl")
    return any((store.path.parent / f"{name}.lock").exists() for name in names if name)


def is_answering(store: Store, entry: Entry) -> bool:
    """A run is under way, or its reply has yet to reach the platform."""
    return entry.is_running or is_locked(store, entry) or bool(entry.raw.get("pendingFinalDelivery"))
