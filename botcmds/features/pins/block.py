"""The block of pins in MEMORY.md, read and written as bytes so that all others stay. Pure."""

import re
from codecs import BOM_UTF8
from dataclasses import dataclass, field
from typing import NamedTuple

from botcmds.features.pins.pin import Pin

# These are bytes, so that a file keeps its BOM, its line ends and even its stray bytes.
_MARK = b"<!-- botcmds:pins:"
_INTRODUCTION = b"Pinned with /remember:"
_EOL = rb"(?:\r\n|\n|\r(?!\n))"
_LINE_END = re.compile(_EOL)
_REST = rb"[^\r\n]*+(?:" + _EOL + rb"|\Z)"
_BLANKS = rb"(?:[ \t]*" + _EOL + rb")*+"
_MARKER = re.compile(re.escape(_MARK) + rb"(start|end)\b([^\r\n>]*)-->[ \t]*(" + _EOL + rb"|\Z)")
_FENCED = re.compile(rb"(?<![^\r\n])((`|~)\2{2,}+)[^`\r\n]*[\r\n].*?(?<=[\r\n]) {0,3}\1\2*[ \t]*[\r\n]", re.S)
# A pin with its indented further lines, or else any one line.
_ITEM = re.compile(
    rb"[-*+] \\?\[p([1-9]\d{0,11}), (\d{4}-\d\d-\d\d)\\?\] ?(%b(?:%b(?:  |\t)%b)*+)|(?=[\s\S])%b"
    % (_REST, _BLANKS, _REST, _REST)
)
# What stays above the block: front matter, comments and a title.
_YAML = rb"---[ \t]*%b(?=%b(?:#|---|[^\r\n:`~]+:))(?:%b)*?(?:---|\.\.\.)" % (_EOL, _BLANKS, _REST)
_TOML = rb"\+\+\+[ \t]*%b(?:%b)*?\+\+\+" % (_EOL, _REST)
_COMMENT = rb"<!--(?>[\s\S]*?-->)[ \t]*" + _EOL + _BLANKS
_UNDERLINED = rb"[^\s`~<>|*+#-]%b {0,3}=+[ \t]*(?:%b|\Z)" % (_REST, _EOL)
# A heading that starts with a date opens a diary's entry, and is no title.
_TITLE = rb"(?:%b)*+(?: {0,3}#[ \t](?!\d{4}[-/.\xe5])%b|%b)" % (_COMMENT, _REST, _UNDERLINED)
_OPENING = re.compile(
    rb"(?:%b)?%b(?:(?:%b|%b)[ \t]*(?:%b|\Z))?%b(?:%b)?%b"
    % (BOM_UTF8, _BLANKS, _YAML, _TOML, _EOL, _BLANKS, _TITLE, _BLANKS)
)


class Item(NamedTuple):
    """A pin's lines or, with id 0, a line that someone added."""

    raw: bytes
    id: int = 0
    day: str = ""
    text: str = ""


def entry_lines(pin: Pin) -> list[str]:
    """Only a line that is not indented can start a pin or end the block, so no text can do either."""
    first, *others = pin.text.split("\n")
    return [f"- [{pin.label}, {pin.day}] {first}", *(line and f"  {line}" for line in others)]


@dataclass
class Block:
    """A file, cut in three around its block or around the place for one."""

    before: bytes
    after: bytes
    line_end: bytes
    items: list[Item] = field(default_factory=list)
    newest: int = 0
    """The highest id when the block was written."""
    made_file: bool = False
    ends_file: bool = False
    """The file ended here without a line end, so the block brought one before it and has none after."""

    def item_for(self, pin: Pin) -> Item:
        raw = b"".join(line.encode() + self.line_end for line in entry_lines(pin))
        return Item(raw, pin.id, pin.day, pin.text)

    def plain_item(self, text: str) -> Item:
        """Someone else's words from a pin's line, kept as a line that is no pin."""
        first, *others = text.split("\n")
        lines = [f"- {first}", *(line and f"  {line}" for line in others)]
        return Item(b"".join(line.encode() + self.line_end for line in lines))

    def move_to_top(self) -> bool:
        """Returns whether that is higher than where it was."""
        top = _place_for_block(self.before + self.after, self.line_end)
        if is_higher := len(top.before) < len(self.before):
            self.before, self.after, self.ends_file = top.before, top.after, top.ends_file
        return is_higher

    def through_block(self) -> bytes:
        """The file up to the block's end. With no pin left, only added lines stay."""
        body = b"".join(item.raw for item in self.items)
        lead = self.line_end if self.ends_file else b""
        if not (newest := max((item.id for item in self.items), default=0)):
            return self.before + lead + body if body.strip() else self.before
        start = b"%bstart newest=%d%b -->" % (_MARK, newest, b" made-file" * self.made_file)
        block = self.line_end.join([start, _INTRODUCTION, body + _MARK + b"end -->"])
        return self.before + lead + block + (b"" if self.ends_file else self.line_end)

    def content(self) -> bytes | None:
        """None if the file was made for the block, and nothing is left in it."""
        whole = self.through_block() + self.after
        return None if self.made_file and not whole else whole


def read_block(data: bytes | None) -> Block:
    """`data` is None for a file that does not exist."""
    if data is None:
        return Block(b"", b"", b"\n", made_file=True)
    if (markers := _find_markers(data)) is None:
        first = _LINE_END.search(data)
        return _place_for_block(data, first[0] if first else b"\n")
    start, end = markers
    before, line_end = data[: start.start()], start[3]
    ends_file = not end[3] and before.endswith(line_end)
    body = data[start.end() : end.start()]
    items = [item for item in map(_item, _ITEM.finditer(body)) if item.raw.strip() != _INTRODUCTION]
    newest = re.search(rb"newest=(\d{1,12})", start[2])
    before = before.removesuffix(line_end) if ends_file else before
    return Block(
        before,
        data[end.end() :],
        line_end,
        items,
        int(newest[1]) if newest else max((item.id for item in items), default=0),
        b"made-file" in start[2],
        ends_file,
    )


def _item(match: re.Match[bytes]) -> Item:
    if match[1] is None or not match[3].strip():
        return Item(match[0])
    first, *others = match[3].splitlines()
    lines = [first, *(line[1:] if line.startswith(b"\t") else line[2:] for line in others)]
    return Item(
        match[0], int(match[1]), match[2].decode(), b"\n".join(lines).decode(errors="replace").strip()
    )


def _find_markers(data: bytes) -> tuple[re.Match[bytes], re.Match[bytes]] | None:
    """The first pair that is not an example inside a code fence."""
    start, at = None, -1
    while (at := data.find(_MARK, at + 1)) >= 0:
        starts_line = at == 0 or data[at - 1] in b"\r\n" or (at == 3 and data.startswith(BOM_UTF8))
        if not starts_line or not (marker := _MARKER.match(data, at)):
            continue
        if marker[1] == b"start":
            start = None if _is_fenced(data, at) else marker
        elif start:
            return start, marker
    return None


def _is_fenced(data: bytes, at: int) -> bool:
    opening = _opening_length(data)
    if at <= opening or all(data.find(fence, opening, at) < 0 for fence in (b"```", b"~~~")):
        return False
    return any(
        fence.start() < at - opening < fence.end() for fence in _FENCED.finditer(data[opening:] + b"\n")
    )


def _opening_length(data: bytes) -> int:
    """Of the BOM, the front matter and the title, with the blank lines after them."""
    match = _OPENING.match(data)
    return match.end() if match else 0


def _place_for_block(data: bytes, line_end: bytes) -> Block:
    at = _opening_length(data)
    before = data[:at]
    ends_file = before not in (b"", BOM_UTF8) and not before.endswith((b"\r", b"\n"))
    return Block(before, data[at:], line_end, ends_file=ends_file)
