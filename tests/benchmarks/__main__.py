"""`python -m tests.benchmarks [NAME...]`: prints a table of figures, and exits 1 if a target is missed."""

import asyncio
import operator
import sys
from fnmatch import fnmatchcase
from importlib import import_module

from tests.support.gateway import NotInstalled

AT_MOST, AT_LEAST = ("at most", operator.le), ("at least", operator.ge)
UNDER = ("under", operator.lt)
TARGETS = {
    "openclaw": {
        "/status over companion": (AT_LEAST, 15),
        "bridge over /status": (AT_MOST, 1),
        "openclaw sessions over say": (AT_LEAST, 4),
        "*, MB": (AT_MOST, 90),
    },
    "platforms": {"*, MB": (AT_MOST, 260)},
    "scale": {"* large over small": (AT_MOST, 1.5)},
    "stalls": {"* over at rest": (AT_MOST, 10), "turns without their pins": (AT_MOST, 0)},
    "json_store": {"*, % of a core": (UNDER, 3)},
    "load": {"dropped or doubled": (AT_MOST, 0), "memory *": (AT_MOST, 1.1)},
    "bridge_turn": {"*": (AT_MOST, 5)},
    "timeouts": {"idle, *": (AT_MOST, 1), "worst lateness, ms": (AT_MOST, 1000)},
    "transcripts": {"* large over small": (AT_MOST, 2)},
    "next_prompt": {"* large over small": (AT_MOST, 2)},
    "status": {"* large over small": (AT_MOST, 2)},
    "autorecall": {
        "compactions": (AT_LEAST, 3),
        "* with autorecall, %": (AT_LEAST, 75),
        "added to a turn, %": (UNDER, 5),
    },
    "probe": {"added *": (AT_MOST, 5)},
    "recall": {"English, *": (AT_LEAST, 78), "Chinese, *": (AT_LEAST, 90)},
    "recall_speed": {
        "* over sessions.search": (AT_MOST, 1),
        "* large over small": (AT_MOST, 1.2),
        "*, MB": (AT_MOST, 256),
    },
}


def report(name):
    """Returns whether every target was met."""
    try:
        figures = asyncio.run(import_module(f"tests.benchmarks.{name}").measure())
    except NotInstalled as reason:
        print(f"| `{name}` | Skipped: {reason} | | |")
        return True
    verdicts, unused = [], set(TARGETS[name])
    for label, figure in figures.items():
        wanted = ""
        for pattern, ((words, holds), target) in TARGETS[name].items():
            if fnmatchcase(label, pattern):
                unused.discard(pattern)
                verdicts.append(holds(figure, target))
                wanted = f"{words} {target}{'' if verdicts[-1] else ': **missed**'}"
        print(f"| `{name}` | {label} | {figure:,.{2 if 0 < figure < 100 else 0}f} | {wanted} |", flush=True)
    assert not unused, f"nothing was measured for {unused}"
    return all(verdicts)


if unknown := set(sys.argv[1:]) - set(TARGETS):
    sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(TARGETS)}")
print("| Benchmark | What | Figure | Target |\n|---|---|---|---|", flush=True)
results = [report(name) for name in sys.argv[1:] or TARGETS]
sys.exit(0 if all(results) else 1)
