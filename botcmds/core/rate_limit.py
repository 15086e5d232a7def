"""How many commands each sender may send in a minute."""

import time
from collections import Counter


class RateLimit:
    def __init__(self, per_minute: int) -> None:
        self.per_minute = per_minute
        self._counts: Counter[tuple[str, str]] = Counter()
        self._since = time.monotonic()

    def allows(self, channel: str, sender: str) -> bool:
        if (now := time.monotonic()) - self._since >= 60:
            self._counts.clear()
            self._since = now
        self._counts[channel, sender] += 1
        return self._counts[channel, sender] <= self.per_minute
