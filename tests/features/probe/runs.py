"""Made-up runs. `+` held, `-` missed, `!` an error, `?` unclear, and `c`/`x` the code word known or lost."""

from botcmds.features.probe.results import Arm, Run, Turn
from botcmds.features.probe.script import Script


def arm(marks, *, memory=True, cut=None, by="history", size=100, finished=True, **fields):
    turns = [
        Turn(
            number,
            f"Question {number}?",
            "- a quote",
            {"-": ["no-name"], "x": ["no-code"]}.get(mark, []),
            "model" if mark == "!" else "",
            by if cut and number >= cut else "present",
            asks_code=mark in "cx",
            is_unclear=mark == "?",
        )
        for number, mark in enumerate(marks, 1)
    ]
    fields = {"files": {"MEMORY.md": size} if memory else {}, "models": ["a/b"], **fields}
    return Arm(memory, turns, is_finished=finished and "!" not in marks, **fields)


def off(marks, **fields):
    return arm(marks, memory=False, **fields)


def run(*arms, **fields):
    return Run(Script("en", 8, 0, "Opening", "Isaura", "PEBBLE1234"), 0, list(arms), **fields)
