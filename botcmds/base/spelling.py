"""Reading words as people type them."""

import unicodedata
from collections.abc import Iterable

ON = ("on", "开", "开启", "打开")
OFF = ("off", "关", "关闭")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"))


def fold(text: str) -> str:
    """Make full-width characters, letter case and extra spaces not matter."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_INVISIBLE).lower().split())


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    from difflib import get_close_matches

    by_folded = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(word.lower(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None
