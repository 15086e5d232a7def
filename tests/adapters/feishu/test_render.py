import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botcmds.adapters.feishu.events import text_of
from botcmds.adapters.feishu.render import markdown, render
from botcmds.base.chat import Chat
from botcmds.base.reply import Reply
from botcmds.base.text import Span, Text, code, plain
from tests.support.feishu_types import card_text, card_tokens

MARKS = ["<at id=all></at>", "&#60;", "**", "~~", "[a](b)", "![a](b)", "1. ", "---", "    ", "a", "中", "\n"]
words = st.lists(st.sampled_from([*MARKS, *"`*_#>+-=|\\:.)1 !&;"]), max_size=6).map("".join)
lines = st.lists(st.builds(Span, words, st.booleans()), max_size=4).map(lambda spans: Text(tuple(spans)))


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(lines, max_size=3))
def test_any_text_stays_text(lines):
    rendered = markdown(lines)
    kinds = {token.type for token in card_tokens(rendered)}
    assert kinds <= {"paragraph_open", "paragraph_close", "text", "code_inline", "softbreak", "hardbreak"}
    assert "<" not in rendered
    assert card_text(rendered).split() == "\n".join(map(str, lines)).split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (plain("Resets at 04:00 (Asia/Shanghai)"), "Resets at 04:00 (Asia/Shanghai)"),
        (plain("Type ") + code("/session policy idle 30m"), "Type `/session policy idle 30m`"),
        (plain(":DONE: https://a.cn www.a.cn"), "&#58;DONE: https&#58;//a.cn www&#46;a.cn"),
        (code("<at id=all></at>"), "&#60;at id=all&#62;&#60;/at&#62;"),
    ],
)
def test_only_what_could_be_markup_is_escaped(line, expected):
    assert markdown([line]) == expected


def test_half_a_surrogate_pair_can_be_sent():
    (card,) = render(Reply([plain("cut \ud83d")]), Chat("feishu", "oc_a", True))
    assert text_of("interactive", card.encode().decode(), {}) == "cut ?"


ROWS = [
    [{"tag": "at", "user_id": "@_user_1", "user_name": "Bot"}, {"tag": "text", "text": " /remember ask "}],
    [{"tag": "at", "user_id": "@_user_10"}, {"tag": "img", "image_key": "k"}, {"tag": "a", "text": " here"}],
]


@pytest.mark.parametrize(
    ("kind", "body", "expected"),
    [
        ("text", {"text": "@_user_1 /remember ask @_user_10  first"}, "/remember ask @李雷  first"),
        ("text", {"text": "/session status @_user_1"}, "/session status"),
        ("text", {"text": "/remember @_user_7 is no mention"}, "/remember @_user_7 is no mention"),
        ("post", {"title": "", "content": ROWS}, "/remember ask \n@李雷 here"),
        ("post", {"zh_cn": {"title": "T", "content": [[{"tag": "md", "text": "a"}]]}}, "T\na"),
        (
            "interactive",
            {"title": "T", "elements": [[{"tag": "text", "text": "a"}], ROWS[1]]},
            "T\na\n@李雷 here",
        ),
        ("interactive", {"body": {"elements": [{"tag": "markdown", "content": "a &#60; b"}]}}, "a < b"),
        ("image", {"image_key": "k"}, ""),
    ],
)
def test_the_words_of_a_message(kind, body, expected):
    assert text_of(kind, json.dumps(body), {"@_user_1": "", "@_user_10": "李雷"}) == expected
