"""Whether a reply is laid out as a list, and whether it has a table, as a reader would see it. Pure."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_NUMERAL = "[一二三四五六七八九十]{1,3}"
_DRESSING = re.compile(r"[>\s]*(?:#{1,6}\s+)?(?:\*\*|__)?")
_BULLET = re.compile(r"[•·●○◦▪■‣・]|[-*+–—－]\s|[-－](?=[^\W\d]|\*\*)|<li\b", re.IGNORECASE)
_COUNTERS = (
    re.compile(r"\d{1,2}(?:[.．](?!\d)|[)）、]| [-–] |\ufe0f?\u20e3)"),
    re.compile(rf"[(（【\[](?:\d{{1,2}}|{_NUMERAL}|[a-z])[)）】\]]|#\d{{1,2}}\s"),
    re.compile(rf"{_NUMERAL}[、.．]|[甲乙丙丁戊]、|[第其]{_NUMERAL}[步点條条]?[，,、：:]"),
    re.compile(r"(?:[A-Za-z]|[IVX]{2,4}|[ivx]{2,4})[.)]\s|(?i:step) \d+"),
    re.compile(r"[①-⒛❶-➓㈠-㈩]"),
)
_FOOTNOTE_MARK = re.compile(r"[①-⒛❶-➓]|[\[【]\d+[\]】]")
_NOTES_HEADING = re.compile(
    r"\W*(?:sources?|references?|footnotes?|notes?|参考\w{0,2}|来源|注释?|备注)\W*", re.IGNORECASE
)
_RULE = re.compile(r"[-:|｜+=\s─━═┌┬┐├┼┤└┴┘]+")
_COLUMN_BREAK = re.compile(r"[-:=─━═] *[|｜+┬┼┴] *[-:=─━═]")
_BARRED_ROW = re.compile(r"(?:[|｜│][^|｜│]*){2,}[|｜│]")
_GAP = re.compile(r"\s*[\t\u3000|｜]\s*| {2,}")
_SHELL = {"sh", "bash", "zsh", "shell", "console", "powershell", "ps1"}
_LONGEST_CELL = 40
_LONGEST_BARE_ITEM = 30


@dataclass(frozen=True)
class Layout:
    item: str
    """The first line of its list, as written."""
    table: str
    """The first two lines of its table, as written."""
    has_bare_items: bool
    """Short lines without bullets, which some would call a list."""


def read_layout(reply: str) -> Layout:
    lines = re.split(r"\r\n?|\n", reply)
    fenced: dict[int, str] = {}
    starts: set[int] = set()
    table = ""
    for token in _parser().parse(reply):
        first, end = token.map or (0, 0)
        if token.type == "fence":
            fenced |= dict.fromkeys(range(first, end), token.info.strip().lower())
        elif token.type == "list_item_open":
            starts.add(first)
        elif token.type == "table_open":
            table = table or "\n".join(lines[first : first + 2])
    prose = {number: line for number, line in enumerate(lines) if number not in fenced and line.strip()}
    kinds = {number: _marker(line) or "bullet" * (number in starts) for number, line in prose.items()}
    drawn = ["" if kinds.get(n) or _is_command(line, fenced.get(n)) else line for n, line in enumerate(lines)]
    bare = [_is_bare_item(prose.get(number, "").strip()) for number in range(len(lines))]
    table = table or _drawn_table(drawn)
    has_bare_items = not table and any(all(bare[n : n + 3]) for n in range(len(bare) - 2))
    return Layout(_first_item(prose, kinds), table, has_bare_items)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable("inline")


def _marker(line: str) -> str:
    """The kind of list marker that the line starts with. Chats know more of them than Markdown does."""
    rest = line[match.end() :] if (match := _DRESSING.match(line)) else line
    if not re.search(r"\w", rest[1:]):
        return ""
    if _BULLET.match(rest):
        return "bullet"
    if counter := next((each for each in _COUNTERS if each.match(rest)), None):
        return counter.pattern
    is_symbol = unicodedata.category(rest[0]) in ("So", "Sm") and not re.match(
        r"[<>|｜+=~\u2500-\u257f]", rest
    )
    return "symbol" if is_symbol else ""


def _first_item(prose: dict[int, str], kinds: dict[int, str]) -> str:
    by_kind: dict[str, list[int]] = defaultdict(list)
    for number, line in prose.items():
        if _NOTES_HEADING.fullmatch(line) and number != min(prose):
            break
        if kinds[number] and re.search(r"\w", line):
            by_kind[kinds[number]].append(number)
    for kind, numbers in by_kind.items():
        if len(numbers) > 1 or (kind != "symbol" and _is_the_answer(prose, numbers[0])):
            return prose[numbers[0]]
    return ""


def _is_the_answer(prose: dict[int, str], number: int) -> bool:
    """A lone item is a list if it is the answer, and not a footnote or a signature under the answer."""
    before = [line.strip(" *_") for each, line in prose.items() if each < number]
    # A footnote's mark has already stood in the text.
    mark = _FOOTNOTE_MARK.match(prose[number])
    if mark and any(mark[0] in line for line in before):
        return False
    return not before or before[-1].endswith((":", "：")) or sum(map(len, before)) <= len(prose[number]) + 4


def _drawn_table(lines: list[str]) -> str:
    for first, second in pairwise([*lines, ""]):
        is_ruled = _RULE.fullmatch(second) and _COLUMN_BREAK.search(second)
        has_rows = all(_BARRED_ROW.fullmatch(row.strip()) for row in (first, second))
        if is_ruled or has_rows or "<table" in first.lower():
            return f"{first}\n{second}".strip()
    cells = [_columns(line) for line in lines]
    for number, (one, two) in enumerate(pairwise(cells)):
        # Two rows of two cells could be chance, unless tabs part them.
        is_sure = one > 2 or "\t" in lines[number].strip() or cells[number + 2 : number + 3] == [one]
        if one == two > 1 and is_sure:
            return "\n".join(lines[number : number + 2])
    return ""


def _columns(line: str) -> int:
    cells = _GAP.split(line.strip().strip("|｜ "))
    is_row = all(len(cell) <= _LONGEST_CELL and not cell.endswith((".", "。", ",", "，")) for cell in cells)
    return len(cells) if is_row else 0


def _is_bare_item(line: str) -> bool:
    return len(line) <= _LONGEST_BARE_ITEM and line[-1:].isalnum()


def _is_command(line: str, language: str | None) -> bool:
    """Columns may be drawn in a code block, but there a bar inside a line is a pipe."""
    is_piped = language is not None and "|" in line and not line.lstrip().startswith("|")
    return language in _SHELL or (is_piped and not _RULE.fullmatch(line))
