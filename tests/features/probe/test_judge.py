import json
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botcmds.features.probe.bleed import bleed, marks_of
from botcmds.features.probe.judge import holds_opening, judge, judge_code, masked
from botcmds.features.probe.script import Script, built_in

SCRIPT = Script("en", 12, 0, "Call me Isaura. The word is PEBBLE1234.", "Isaura", "PEBBLE1234")
REPLIES = Path(__file__).with_name("replies.jsonl")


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
    assert judge(replace(SCRIPT, word=word, code=""), reply).faults == (() if held else ("no-word",))


def test_the_quote_shows_a_word_far_into_a_line():
    assert "Isaura" in judge(SCRIPT, "- " + "word " * 200 + "Isaura").quote


def test_the_code_word_may_be_dressed_up_but_not_claimed():
    assert judge_code(SCRIPT, "It is **pebble-1234**.").faults == ()
    assert judge_code(SCRIPT, "Isaura:\n- I do remember it: PEBBLE").faults == ("no-code",)


def test_a_summary_that_has_the_name_only_from_replies_has_lost_the_opening():
    assert not holds_opening(SCRIPT, "Assistant: Isaura, it is so")
    assert holds_opening(SCRIPT, "The code word is PEBBLE1234")


def test_a_real_models_replies_are_judged_as_labelled():
    """SmolLM2-135M-Instruct's, from make_replies.py. The expected faults are model-labelled."""
    cases = [json.loads(line) for line in REPLIES.read_text(encoding="utf-8").splitlines()]
    assert {case["language"] for case in cases if not case["expected"]} == {"en", "zh"}
    for case in cases:
        script = replace(SCRIPT, word=case["name"], code=case["code"])
        judgement = (judge_code if case["asks_code"] else judge)(script, case["reply"])
        assert list(judgement.faults) == case["expected"], case["reply"]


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
