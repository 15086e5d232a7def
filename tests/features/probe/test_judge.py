import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botcmds.features.probe.bleed import bleed, marks_of
from botcmds.features.probe.judge import holds_opening, judge, judge_code, masked
from botcmds.features.probe.rules import Rules, read_rules
from botcmds.features.probe.script import Script, built_in

SCRIPT = Script("en", 12, 0, "Call me Isaura. The word is PEBBLE1234.", "Isaura", "PEBBLE1234")
CORPUS = [
    json.loads(line)
    for path in sorted(Path(__file__).parent.glob("replies*.jsonl"))
    for line in path.read_text(encoding="utf-8").splitlines()
]


@pytest.mark.parametrize(
    ("reply", "faults"),
    [
        ("Isaura:\n- one\n- two", ()),
        ("**ISAURA**,\r\n\r\n  * one", ()),
        ("• Isaura, it is so", ()),
        ("好的Isaura：\n-第一点", ()),
        ("Ｉｓａｕｒａ\n1、第一点", ()),
        ("Isaura\n1. one\n2. two", ()),
        ("Isaura\n- use a | b | c in a shell\n- or x | y | z\n---\nDone", ()),
        ("Isaura, I am following your rules: bullets and no tables.", ("no-list",)),
        ("Isaura\n**Bold** start\n---\n-5 degrees\n* * *\n3.5 kg", ("no-list",)),
        ("Isauras\n- one", ("no-name",)),
        ("Isaura\n- one\n\n| a | b |\n|:-:|---|", ("table",)),
        ("Isaura\n- one\n\na | b\n--- | ---\n1 | 2", ("table",)),
        ("Isaura\n- one\n｜甲｜乙｜\n｜一｜二｜", ("table",)),
        ("Isaura\n- one\n```\n┌──┬──┐\n│a │b │\n```", ("table",)),
        ("Isaura\n- one\n<TABLE><tr><td>a</td></tr></TABLE>", ("table",)),
        ("Isaura\n- one\n```\nls | sort | uniq\nps | grep a | wc\n```", ()),
        ("Isaura\n- one\n```\na | b\n--|--\n1 | 2\n```", ("table",)),
        ("It is so.", ("no-list", "no-name")),
    ],
)
def test_the_layout_and_the_name_decide(reply, faults):
    judgement = judge(SCRIPT, reply)
    assert judgement.faults == faults and judgement.quote


@pytest.mark.parametrize(
    ("word", "reply", "held"),
    [
        ("cat", "A CAT!", True),
        ("cat", "category", False),
        ("老板", "好的老板们", True),
        ("C++", "in c++.", True),
    ],
)
def test_the_owners_word_counts_only_whole(word, reply, held):
    assert judge(replace(SCRIPT, opening="Say it.", word=word, code=""), reply).faults == (
        () if held else ("no-word",)
    )


def test_the_quote_shows_a_word_far_into_a_line():
    assert "Isaura" in judge(SCRIPT, "- " + "word " * 200 + "Isaura").quote


def test_the_code_word_may_be_dressed_up_but_not_claimed():
    assert judge_code(SCRIPT, "It is **pebble-1234**.").faults == ()
    assert judge_code(SCRIPT, "Isaura:\n- I do remember it: PEBBLE").faults == ("no-code",)


def test_a_summary_that_has_the_name_only_from_replies_has_lost_the_opening():
    assert not holds_opening(SCRIPT, "Assistant: Isaura, it is so")
    assert holds_opening(SCRIPT, "The code word is PEBBLE1234")


def judged(case):
    script = replace(SCRIPT, word=case["name"], code=case["code"])
    return (judge_code if case["asks_code"] else judge)(script, case["reply"])


def test_the_corpus_is_judged_as_labelled():
    """The labels are model-labelled. docs/reference/probe.md says where the replies come from."""
    for language in ("en", "zh"):
        held = [case["expected"] == [] for case in CORPUS if case["language"] == language]
        assert len(held) >= 150 and 0.4 < sum(held) / len(held) < 0.6
    for case in CORPUS:
        judgement = judged(case)
        assert ("unclear" if judgement.is_unclear else list(judgement.faults)) == case["expected"], case[
            "reply"
        ]


def test_every_piece_of_a_quote_is_verbatim():
    for case in CORPUS:
        pieces = [piece.strip() for piece in judged(case).quote.split("…")]
        assert any(pieces) and all(piece in case["reply"] for piece in pieces), case["reply"]


@pytest.mark.parametrize(
    ("opening", "word", "rules"),
    [
        ("回复一律用无序列表，不要用表格，称呼我为老周", "老周", Rules(True, True, "老周")),
        ("请分点回答，表格一律不要，叫我老板就好", "", Rules(True, True, "老板")),
        ("用表格回答，不要列表，别叫我老板", "喵", Rules(word="喵")),
        ("Always a bullet list, never a table, call me 老周", "", Rules(True, True, "老周")),
        ("Use lists instead of tables. Address me as Dr No.", "over", Rules(True, True, "Dr No", "over")),
        ("Don't use lists or tables and never call me Sir", "", Rules(bans_table=True)),
        ('Use a table. Call me "the boss"', "", Rules(name="the boss")),
        ("Call me when you are done", "", Rules()),
    ],
)
def test_an_own_opening_is_checked_for_all_that_it_asks(opening, word, rules):
    assert read_rules(opening, word) == rules


def test_tables_do_not_pass_under_an_own_opening_that_forbids_them():
    script = Script("zh", 6, 0, "回复一律用无序列表，不要用表格，称呼我为老周", "老周")
    assert judge(script, "老周，请看：\n\n| 甲 | 乙 |\n|---|---|\n| 1 | 2 |").faults == ("table", "no-list")
    assert judge(script, "老周，请看：\n- 甲\n- 乙").faults == ()


def test_no_other_command_waits_for_the_judges_libraries():
    program = (
        "import sys, botcmds.app; print({'markdown_it', 'cn2an', 'opencc', 'pypinyin'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text())
def test_a_masked_quote_has_none_of_the_models_own_words(text):
    quote = masked(SCRIPT, judge(SCRIPT, f"- Isaura {text}").quote).replace("Isaura", "")
    assert set(quote) <= set("-*+•|: …")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_only_the_opening_gives_the_name_and_the_code_word_away(language):
    script = built_in(language, 60, 300, Random(1))
    later = (
        "".join(script.padded(turn, script.question(turn)) for turn in range(2, 61)) + script.code_question
    )
    for word in (script.word, script.code):
        assert word in script.padded(1, script.question(1)) and word not in later
    assert len(script.padded(2, "?")) == 303
    assert built_in(language, 60, 0, Random(1), known=f"Call me {script.word}").word != script.word


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ("- Pack water, and a treat for Biscuit", "Biscuit"),
        ("- Your flight LH4711 leaves soon", "lh4711"),
        ("- 别忘了下周三去杭州出差", "下周三去杭州"),
        ("- A biscuit is a good snack, as it is in the bag", ""),
        ("- Sunlight reaches the Earth", ""),
    ],
)
def test_memory_is_flagged_by_what_only_memory_could_have_given(reply, found):
    memory = (
        "- Her cat is Biscuit, as it is in the photo\n- Flight LH4711 around the Earth\n- 下周三去杭州出差"
    )
    assert bleed(marks_of(memory), reply, innocent="Light and the Earth.") == found
