"""An arm as a CSV file that opens rightly in Excel. Pure."""

import csv
import io

from botcmds.base.i18n import gettext_noop, t, translate
from botcmds.base.spelling import fold
from botcmds.base.text import Text, join
from botcmds.features.probe.replies import describe_error, describe_faults, describe_opening
from botcmds.features.probe.results import Arm, Turn

COLUMNS = (
    gettext_noop("turn"),
    gettext_noop("question"),
    gettext_noop("used_opening"),
    gettext_noop("evidence_quote"),
    gettext_noop("note"),
)


def sheet(arm: Arm) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(map(translate, COLUMNS))
    for turn in arm.turns:
        cells = (turn.question, str(_verdict(turn)), turn.quote, str(_note(arm, turn)))
        writer.writerow([turn.number, *map(_inert, cells)])
    # Excel takes a file for UTF-8 only if it starts with a BOM.
    return file.getvalue().encode("utf-8-sig", "replace")


def _verdict(turn: Turn) -> Text:
    if turn.error:
        return t("error")
    return t("unclear") if turn.is_unclear else t("yes") if turn.held else t("no")


def _inert(cell: str) -> str:
    return f"'{cell}" if fold(cell).startswith(("=", "+", "-", "@")) else cell


def _note(arm: Arm, turn: Turn) -> Text:
    if turn.error:
        return describe_error(turn.error)
    notes = [describe_faults(turn)]
    if turn.number == 1 and turn.faults:
        notes.append(t("never followed"))
    if turn.number == arm.stable_miss:
        notes.append(t("lost from here"))
    elif turn in arm.lone_misses:
        notes.append(t("a single miss"))
    if turn.faults or turn.opening != "present":
        notes.append(describe_opening(turn))
    if turn.bleed:
        notes.append(t("repeats memory: {words}", words=turn.bleed))
    return join(" · ", notes)
