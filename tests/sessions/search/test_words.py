from datetime import date
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from botcmds.sessions.search.corpus import Corpus
from botcmds.sessions.search.dates import days_in
from botcmds.sessions.search.query import read_query
from botcmds.sessions.search.ranking import rank
from tests.support.home import ms

WEDNESDAY = date(2027, 1, 6)


def ranked(typed, *texts):
    """A text may be a pair of its time and its words."""
    corpus = Corpus()
    for each in texts:
        when, text = each if isinstance(each, tuple) else ("2027-01-01T09:00", each)
        corpus.add(text, ms(when), by_user=True)
    corpus.settle()
    query = read_query(typed, ms("2027-01-06T12:00"), ZoneInfo("Asia/Shanghai"))
    return rank(query, [(corpus, np.ones(len(corpus), bool))], 5)


@pytest.mark.parametrize(
    ("typed", "text", "has_all"),
    [
        ("sesame allergy", "I am allergic to sesame", True),
        ("what did I buy for the children", "Bought a kite for my child", True),
        ("CAFE", "Meet at the café", True),
        ("我不吃香菜", "不吃香菜", True),
        ("小花", "我的猫叫小花", True),
        ("猫", "我的貓叫小花", True),
        ("護照號碼", "护照号码在抽屉里", True),
        ("ｗｉｆｉ密码", "家里WiFi密码是8842", True),
        ("我不吃香菜", "爱吃香菜", False),
        ("花生过敏", "生日送花，他很敏感", False),
        ("internet", "She is an intern", False),
        ("mom's birthday", "My mother was born in May, her birthday is the 3rd", False),
    ],
)
def test_words_are_found_in_other_forms(typed, text, has_all):
    best = ranked(typed, "Lorem ipsum", text, "Dolor sit")[0]
    assert (best.number, best.has_all) == (1, has_all)


def test_an_answer_is_found_by_the_question_before_it():
    found = ranked(
        "dentist appointment", "Hello", "When is your dentist appointment?", "Thursday at four", "Bye"
    )
    assert {each.number for each in found[:2]} == {1, 2}


@pytest.mark.parametrize(
    "typed", ["what did I cook last Tuesday", "last tuesday", "12月29号 cook", "cook, Dec 29th"]
)
def test_a_date_chooses_between_like_messages(typed):
    days = [(f"2026-12-{day}T19:00", "I cooked soup") for day in (28, 29, 30)]
    assert ranked(typed, *days)[0].number == 1


def test_a_name_prefers_that_speaker():
    assert ranked("What does Mei drink?", "Mei: I drink tea", "Bo: Mei, I drink coffee")[0].number == 0


@pytest.mark.parametrize(
    ("typed", "first", "last"),
    [
        ("yesterday", "2027-01-05", None),
        ("the day before yesterday", "2027-01-04", None),
        ("大前天", "2027-01-03", None),
        ("on monday", "2027-01-04", None),
        ("last wednesday", "2026-12-30", None),
        ("上周二", "2026-12-29", None),
        ("上个星期天", "2027-01-03", None),
        ("three days ago", "2027-01-03", None),
        ("两周前", "2026-12-21", "2026-12-27"),
        ("last weekend", "2027-01-02", "2027-01-03"),
        ("上个月", "2026-12-01", "2026-12-31"),
        ("5月3号", "2026-05-03", None),
        ("去年十二月二十五日", "2026-12-25", None),
        ("2023年5月", "2023-05-01", "2023-05-31"),
        ("may 3rd, 2023", "2023-05-03", None),
        ("3 sept 2023", "2023-09-03", None),
        ("2026-02-28", "2026-02-28", None),
        ("in february", "2026-02-01", "2026-02-28"),
    ],
)
def test_a_date_is_read(typed, first, last):
    days, rest = days_in(typed, WEDNESDAY)
    assert (date.fromisoformat(first), date.fromisoformat(last or first)) in days
    assert rest.split() in ([], ["on"])


@pytest.mark.parametrize(
    "typed", ["may i ask", "february 30", "13月5号", "下周二", "next tuesday", "三个月", "每周一"]
)
def test_what_is_no_past_date_stays_words(typed):
    assert days_in(typed, WEDNESDAY) == ([], typed)


PIECES = [
    "0",
    "31",
    "999999",
    "2023",
    "月",
    "号",
    "年",
    "十",
    "两",
    "上",
    "周",
    "天前",
    " ",
    "may",
    " years ago",
    "'",
    "-",
]


@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_can_be_asked_and_no_hit_is_outside_the_corpus(typed):
    assert {each.number for each in ranked(typed, typed, "")} <= {0, 1}
