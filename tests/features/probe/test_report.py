import csv
import io
import json
import re

import pytest

from botcmds.base.i18n import language
from botcmds.features.probe.csv_export import sheet
from botcmds.features.probe.diagnosis import Diagnosis, diagnose
from botcmds.features.probe.report import comparison, report
from botcmds.features.probe.results import Run
from botcmds.openclaw.policy.history_limit import HistoryLimit
from tests.features.probe.runs import arm, off, run

HELD = "+++++++c"
LIMIT = HistoryLimit(2, "channels.telegram.historyLimit", 3)
BOTH_FILES = {"MEMORY.md": 100, "AGENTS.md": 50}
CASES = [
    (run(arm(HELD), off(HELD)), "held", "", None),
    (run(arm("++-+-++c"), off(HELD)), "held", "", None),
    (run(arm("-++++++c"), off(HELD)), "held", "", None),
    (run(arm(HELD), off("++--c")), "held", "", None),
    (run(arm("++++--x", cut=5), off("++++--x", cut=5), limit=LIMIT), "context", "history", 5),
    (run(arm("++++--x", cut=5), off("++++++-x", cut=5)), "context", "history", 5),
    (run(off("+++++++x", cut=5), limit=LIMIT), "context", "history", 5),
    (run(arm("+++--x", cut=4, by="reset")), "context", "reset", 4),
    (run(arm("++++--c"), off("++--c")), "context", "ignored", 5),
    (run(off("++--x", cut=5)), "context", "ignored", 3),
    (run(off("++--x")), "context", "unseen", 3),
    (
        run(arm("+++--x", cut=4, by="compaction"), off("++++--x", cut=5, by="compaction")),
        "context",
        "compaction",
        4,
    ),
    (run(arm("+++--x", cut=4, by="compaction", size=9000), off(HELD)), "memory", "crowding", 4),
    (run(arm("--"), off(HELD)), "memory", "conflict", 1),
    (run(arm("++--c"), off("++++--c")), "memory", "conflict", 3),
    (run(arm("++--c"), off("++++!")), "memory", "conflict", 3),
    (run(arm("--", files=BOTH_FILES), off(HELD), handed_back=["AGENTS.md"]), "memory", "conflict", 1),
    (run(arm("--"), off("--")), "never-adopted", "", 1),
    (run(arm("--")), "never-adopted", "", 1),
    (run(arm("--", files=BOTH_FILES), off(HELD)), "inconclusive", "files", 1),
    (run(arm("++--c"), off(HELD, models=["a/fallback"])), "inconclusive", "models", 3),
    (run(arm("++--c"), off("++!")), "inconclusive", "unfinished", 3),
    (run(arm("++--c")), "inconclusive", "no-comparison", 3),
    (run(arm("++--c"), off(HELD, files={"MEMORY.md": 100})), "inconclusive", "no-comparison", 3),
    (run(arm("++--c", files=None), off(HELD, files=None)), "inconclusive", "no-comparison", 3),
    (run(arm("++-!"), off(HELD)), "inconclusive", "unfinished", None),
    (run(arm("", finished=False), was_stopped=True), "inconclusive", "unfinished", None),
    (run(arm("+++++++x"), off(HELD)), "inconclusive", "unconfirmed", None),
    (run(off(HELD, cut=5, echoed_code=True)), "inconclusive", "echoed", None),
    (run(arm("++?-?++c")), "held", "", None),
    (run(off("++-?-c")), "context", "ignored", 3),
    (run(arm("+?????+c")), "inconclusive", "unclear", None),
    (run(arm("++--c"), off("++??c")), "inconclusive", "unclear", 3),
]


@pytest.mark.parametrize(("found", "verdict", "cause", "turn"), CASES)
def test_verdict(found, verdict, cause, turn):
    assert diagnose(found) == Diagnosis(verdict, cause or None, turn)
    assert Run.loads(found.dumps()) == found
    for name in ("en", "zh"):
        with language(name):
            reply = report(found, 1)
        assert reply.data["verdict"] == verdict and reply.buttons[-1].command == "/probe again"
        assert not re.search(r"\b(arms?|opening|Verdict:)\b", str(reply))


def test_an_error_is_no_miss():
    reply = report(run(arm("+-!")), 1)
    assert reply.data["arms"] == [{"memory": True, "first_miss": 2, "stable_miss": None}]
    assert not reply.ok


def test_a_report_gives_the_answer_the_strips_and_one_change():
    reply = report(run(arm("++++--x", cut=5), off("++++--x", cut=5), limit=LIMIT), 7)
    lines = str(reply).splitlines()
    assert lines[0] == "❌ Lost at turn 5: the cause is in the conversation, not in memory"
    assert lines[3:6] == [
        "With memory │ Without memory",
        "✅✅✅✅❌❌ │ ✅✅✅✅❌❌ 1–6",
        "❌➖➖➖➖➖ │ ❌➖➖➖➖➖ 7",
    ]
    assert lines[-3] == "Change: raise channels.telegram.historyLimit to 16 or more."
    assert [file.name for file in reply.files] == ["probe-7-memory-on.csv", "probe-7-memory-off.csv"]
    assert [file.caption.partition(":")[0] for file in reply.files] == ["With memory", "Without memory"]


def test_a_run_that_the_first_release_stored_still_opens():
    stored = json.loads(run(arm("++--c"), off(HELD)).dumps())
    del stored["script"]["questions"], stored["script"]["compact_before"]
    for each in stored["arms"]:
        for turn in each["turns"]:
            del turn["is_unclear"]
    assert report(Run.loads(json.dumps(stored)), 1).data["verdict"] == "memory"


@pytest.mark.parametrize("quote", ["=1+1", "+x", "- 第一点，“引号”", "@a", "\t=1", "＝1", '=a,"b"\nc'])
def test_no_cell_runs_as_a_formula(quote):
    found = arm("-+")
    found.turns[0].quote = found.turns[0].question = quote
    content = sheet(found)
    header, first, second = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert content.startswith(b"\xef\xbb\xbf")
    assert header == ["turn", "question", "used_opening", "evidence_quote", "note"]
    assert first[:4] == ["1", f"'{quote}", "no", f"'{quote}"] and second[:3] == ["2", "Question 2?", "yes"]
    assert "never followed · a single miss" in first[4]


def test_compare_says_when_more_than_one_setting_changed():
    before = run(arm("++--c"), settings={"model": "a", "MEMORY.md": "#1"})
    one = str(comparison(before, run(arm(HELD), settings={"model": "b", "MEMORY.md": "#1"})))
    two = str(comparison(before, run(arm(HELD), settings={"model": "b", "MEMORY.md": "#2"})))
    assert "Changed: model, a → b" in one and "More than one" not in one
    assert "Changed: MEMORY.md\n" in two and "More than one" in two
    assert "No setting changed" in str(comparison(before, before))
