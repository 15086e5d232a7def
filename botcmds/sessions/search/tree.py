"""Which of a chat's events are still on its path, and which a rewind has left behind."""

from array import array

from botcmds.openclaw.stores.transcripts import Event

_BYTES_AN_ID = 110


class Tree:
    """An event is a node, known by its number. A rewind copies a transcript, and a copy is the same node."""

    def __init__(self) -> None:
        self._parents, self._stamps = array("q"), array("q")
        self._by_id: dict[int, int] = {}
        self._leaf = self._header = self._own_from = -1
        self._on_path: bytearray | None = bytearray()

    @property
    def size(self) -> int:
        return 17 * len(self._parents) + _BYTES_AN_ID * len(self._by_id)

    def begin_transcript(self) -> None:
        self._own_from = len(self._parents)

    def add(self, event: Event) -> tuple[int, bool]:
        """Its node, and whether that is known from an earlier transcript."""
        name, stamp = event.get("id"), hash(str(event.get("timestamp")))
        known = self._named(name)
        if is_copy := known is not None and known < self._own_from and self._stamps[known] == stamp:
            node = known or 0
            if (
                self._leaf == self._header >= self._own_from
            ):  # What is copied no longer comes before the header.
                self._parents[self._header], self._on_path = self._parents[node], None
        else:
            node, parent = len(self._parents), self._named(event.get("parentId"))
            self._parents.append(self._leaf if parent is None else parent)
            self._stamps.append(stamp)
            if isinstance(name, str):
                self._by_id[hash(name)] = node
            if self._on_path is not None:
                self._on_path.append(0)
        if event.get("type") == "leaf":
            target = self._named(event.get("targetId"))
            if event.get("targetId") is None:  # A rewind to before the first message.
                target = self._header
            self._parents[node] = self._leaf if target is None else target
        if event.get("appendMode") != "side" or event.get("type") == "leaf":
            if self._on_path is not None and self._parents[node] == self._leaf:
                self._on_path[node] = 1
            else:
                self._on_path = None
            self._leaf = node
        if event.get("type") == "session":
            self._header = node
        return node, is_copy

    def on_path(self) -> bytes:
        """For each node, 1 if it leads to the latest."""
        if self._on_path is None:
            self._on_path, node = bytearray(len(self._parents)), self._leaf
            while node >= 0 and not self._on_path[node]:
                self._on_path[node], node = 1, self._parents[node]
        return bytes(self._on_path)

    def forget_ids_before(self, node: int) -> None:
        self._by_id = {name: each for name, each in self._by_id.items() if each >= node}

    def _named(self, name: object) -> int | None:
        return self._by_id.get(hash(name)) if isinstance(name, str) else None
