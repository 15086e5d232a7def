"""Adds, replaces and cuts one entry of a JSON5 text. Cutting what was added gives back the same text."""

import re
from dataclasses import replace
from typing import Any

from botcmds.base.json5_text.style import Style, indent_at, starts_line
from botcmds.base.json5_text.tree import BLOCK_COMMENT, COMMENT, LINE_BREAK, SPACE, STRING, Member, Node

_STRING_OR_COMMENT = re.compile(rf"{STRING}|({COMMENT})")
_REST_OF_LINE = re.compile(rf"(?:{SPACE}|{COMMENT})*+(?={LINE_BREAK})")
_INLINE_COMMENTS = re.compile(rf"(?:{SPACE}*{BLOCK_COMMENT})*+")
_LEADING_SPACE = re.compile(rf"\A{SPACE}+")
_LEADING_BREAK = re.compile(rf"\A{LINE_BREAK}")
_TRAILING_BREAK = re.compile(rf"{LINE_BREAK}\Z")


def add_entry(text: str, parent: Node, key: str | int, value: Any, style: Style) -> str:
    """Add after the last entry, and after the comments on that entry's line."""
    if not parent.entries:
        return _add_first_entry(text, parent, key, value, style)
    last = parent.entries[-1]
    end = last.node.end if last.comma is None else last.comma + 1
    comma_before, comma_after = (",", "") if last.comma is None else ("", ",")
    if line := _REST_OF_LINE.match(text, end):
        at = line.end()
        indent = indent_at(text, last.start)
        if not any(starts_line(text, entry.start) for entry in parent.entries):
            indent += style.indent_step
        added = style.newline + indent + style.entry(key, value, indent)
    else:
        at = _after_inline_comments(text, end)
        added = style.gap + style.entry(key, value, None)
    return text[:end] + comma_before + text[end:at] + added + comma_after + text[at:]


def _add_first_entry(text: str, parent: Node, key: str | int, value: Any, style: Style) -> str:
    at = parent.start + 1
    inside = text[at : parent.end - 1]
    outer = indent_at(text, parent.start)
    indent = outer + style.indent_step
    own_line = style.newline + indent + style.entry(key, value, indent) + "," * style.trailing_comma
    line = _REST_OF_LINE.match(text, at)
    if line and inside.isspace():
        # The blank line lets a cut tell these brackets from a pair with nothing between them.
        added = own_line + style.newline
    elif line:
        at, added = line.end(), own_line
    elif not inside and _REST_OF_LINE.match(text, parent.end + text.startswith(",", parent.end)):
        added = own_line + style.newline + outer
    else:
        at = _after_inline_comments(text, at)
        added = (" " if inside else "") + style.entry(key, value, None)
    return text[:at] + added + text[at:]


def replace_value(text: str, entry: Member, value: Any, style: Style) -> str:
    old = entry.node
    if isinstance(old.value, str):
        style = replace(style, quote=text[old.start])
    indent = indent_at(text, entry.start) if starts_line(text, entry.start) else None
    kept = _comments_in(text, old.start, old.end, style)
    return text[: old.start] + kept + style.value(value, indent) + text[old.end :]


def cut_entry(text: str, parent: Node, entry: Member, style: Style) -> str:
    """Cut an entry with its comma and its line. Comments stay, also those inside it."""
    before, after = text[: entry.start], text[entry.node.end :]
    if entry.comma is not None:
        after = text[entry.node.end : entry.comma] + text[entry.comma + 1 :]
    elif len(parent.entries) > 1 and (comma := parent.entries[-2].comma) is not None:
        before = before[:comma] + before[comma + 1 :]
    rest = _LEADING_SPACE.sub("", after)
    ends_line = _LEADING_BREAK.match(rest)

    if kept := _comments_in(text, entry.start, entry.node.end, style):
        return before + (kept.rstrip() if ends_line else kept) + rest
    if not starts_line(text, entry.start):
        leads_others = entry is parent.entries[0] and len(parent.entries) > 1
        return before + rest if leads_others and not ends_line else before.rstrip(" \t") + after
    if not ends_line:
        return before + rest
    before = _TRAILING_BREAK.sub("", before.removesuffix(indent_at(text, entry.start)))
    if len(before) == parent.start + 1 and rest.lstrip().startswith(("}", "]")):
        # Nothing is left between the brackets: close them up, unless a blank line stood there.
        rest = rest[ends_line.end() :]
        if not _REST_OF_LINE.match(rest):
            rest = rest.lstrip()
    return before + rest


def _comments_in(text: str, start: int, end: int, style: Style) -> str:
    """The comments of a span that is about to go, in a form that anything may follow."""
    next_line = style.newline + indent_at(text, start)
    comments = filter(None, _STRING_OR_COMMENT.findall(text, start, end))
    return "".join(comment + (next_line if comment.startswith("//") else " ") for comment in comments)


def _after_inline_comments(text: str, start: int) -> int:
    match = _INLINE_COMMENTS.match(text, start)
    return match.end() if match else start
