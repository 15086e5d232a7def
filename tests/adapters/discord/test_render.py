import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from botcmds.adapters.discord.render import fields, render
from botcmds.base.reply import Attachment, Button, Reply
from botcmds.base.text import Span, Text, code, plain, utf16_length
from tests.conversation.discord import visible_text

MARKDOWN = MarkdownIt("commonmark").enable("strikethrough")
PIECES = [*"\\*_~`|<>[]()#-.:@1a记", "a b", "1. a", "# a", "- a", "https://a.b/c_d_e", "<@1>", "```"]
SPANS = st.builds(Span, st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join), st.booleans())


def messages_of(reply):
    return [fields(page) for page in render(reply)]


def content(*lines):
    (message,) = messages_of(Reply(lines))
    return message["content"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(SPANS, min_size=1, max_size=4))
def test_a_markdown_parser_finds_the_text_and_no_markup_but_code(spans):
    line = Text(tuple(spans))
    opening, inline, _ = MARKDOWN.parse(content(line))
    assert opening.type == "paragraph_open"
    assert {token.type for token in inline.children} <= {"text", "code_inline"}
    assert "".join(token.content for token in inline.children) == str(line)


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("||spoiler||", r"\|\|spoiler\|\|"),
        ("@everyone <@&1> <#2> <t:3:R>", r"\@everyone \<\@&1> \<#2> \<t\:3:R>"),
        (":smile: https://a.b", r"\:smile: https\://a.b"),
        ("a\n-# small\n >>> quote", "a\n\\-# small\n \\>>> quote"),
        ("At 04:00 (Asia/Shanghai), 7-day #2", "At 04:00 (Asia/Shanghai), 7-day #2"),
    ],
)
def test_discords_own_markup_is_escaped_and_nothing_else(typed, sent):
    assert content(plain(typed)) == sent


def test_code_is_monospaced_line_by_line():
    assert content(plain("Say ") + code("/session *a*\nb")) == "Say `/session *a*`\n`b`"


@pytest.mark.parametrize("line", [plain("*" * 3000), plain("😀" * 3000), code("记" * 5000)])
def test_a_long_reply_is_split_with_buttons_and_files_last(line):
    file = Attachment("a.txt", b"a", "text/plain")
    *leading, last = messages = messages_of(
        Reply([line], buttons=[Button(plain("Go"), "/probe")], files=[file])
    )
    assert leading
    assert all(utf16_length(message["content"]) <= 2000 for message in messages)
    assert "".join(visible_text(m["content"]) for m in messages).replace("\n", "") == str(line)
    assert not any(message["files"] or message["view"].to_components() for message in leading)
    assert [(sent.filename, sent.fp.read()) for sent in last["files"]] == [(file.name, file.content)]
    assert last["view"].to_components()[0]["components"][0]["custom_id"] == "/probe"


def test_buttons_keep_within_discords_limits():
    buttons = [Button(plain("x" * 100), f"/forget {n}") for n in (*range(7), 0)]
    (message,) = messages_of(Reply([plain("Pins")], buttons=buttons))
    rows = [row["components"] for row in message["view"].to_components()]
    assert [len(row) for row in rows] == [5, 2]
    assert len(rows[0][0]["label"]) == 80


def test_more_buttons_than_fit_become_commands():
    (message,) = messages_of(
        Reply([plain("Pins")], buttons=[Button(plain("x"), f"/forget {n}") for n in range(26)])
    )
    assert message["view"].to_components() == []
    assert message["content"].endswith("x: `/forget 25`")
