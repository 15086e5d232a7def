"""A compaction as the transcript records it, and what its summary holds."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

_REQUEST = re.compile(r"^## Latest user request context\n.*\n", re.MULTILINE)
_FILLER = re.compile(
    r"#.*|\*\*.*\*\*|-{3,}|[-*\s(\[]*(?:none(?: captured)?|n/a|no prior history"
    r"|no (?:conversation|messages)\b.*|.*summary unavailable\b.*)?[.)\]\s]*",
    re.IGNORECASE,
)
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"(?=([{_CJK}]{{2}}))|([^\W_{_CJK}]{{4,}}|\d+)")


class Holds(StrEnum):
    """How much of a message's wording another text has."""

    ALL = "all"
    SOME = "some"
    NONE = "none"


@dataclass(frozen=True)
class Compaction:
    position: int
    at: int | None
    summary: str
    first_kept: int
    """Messages before this position were replaced by the summary."""
    tokens_before: int | None

    @property
    def is_empty(self) -> bool:
        """The summary is headings and placeholders, and says nothing of what was replaced."""
        return all(_FILLER.fullmatch(line.strip()) for line in _REQUEST.sub("", self.summary).splitlines())

    def holds(self, text: str) -> Holds:
        """ALL if the summary quotes `text`; SOME if it has at least half of its longer words."""
        folded, known = self._wording
        if quotes(folded, fold_spaces(text)):
            return Holds.ALL
        words = _words(text)
        return Holds.SOME if words and 2 * len(words & known) >= len(words) else Holds.NONE

    @cached_property
    def _wording(self) -> tuple[str, set[str]]:
        return fold_spaces(self.summary), _words(self.summary)


def fold_spaces(text: str) -> str:
    return " ".join(text.casefold().split())


def quotes(text: str, part: str) -> bool:
    """Whether `part` stands in `text`, and not merely as a piece of a longer word."""
    return (
        bool(part) and part in text and bool(re.search(rf"(?<![a-z0-9]){re.escape(part)}(?![a-z0-9])", text))
    )


def _words(text: str) -> set[str]:
    return {pair or word for pair, word in _WORD.findall(text.casefold())}
