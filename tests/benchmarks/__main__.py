"""`python -m tests.benchmarks [NAME...]`: runs them and exits 1 if a target is missed."""

import asyncio
import operator
import sys
from fnmatch import fnmatchcase
from importlib import import_module

from tests.support.gateway import NotInstalled

AT_MOST, AT_LEAST = ("at most", operator.le), ("at least", operator.ge)
TARGETS = {
    "openclaw": {
        "/status over companion": (AT_LEAST, 8),
        "companion over echo": (AT_MOST, 2),
        "bridge over /status": (AT_MOST, 1),
        "openclaw sessions over say": (AT_LEAST, 4),
        "*, MB": (AT_MOST, 90),
    },
    "platforms": {"* over echo": (AT_MOST, 2), "*, MB": (AT_MOST, 260)},
    "scale": {"* large over small": (AT_MOST, 1.5)},
    "load": {"dropped or doubled": (AT_MOST, 0), "memory *": (AT_MOST, 1.1)},
    "pins": {"* over rewrite": (AT_MOST, 3)},
    "bridge_turn": {"*": (AT_MOST, 5)},
    "timeouts": {"idle, *": (AT_MOST, 1), "worst lateness, ms": (AT_MOST, 1000)},
    "transcripts": {"* large over small": (AT_MOST, 2)},
    "probe": {"added *": (AT_MOST, 5)},
}


def report(name):
    """Returns whether every target was met."""
    print(name, flush=True)
    try:
        figures = asyncio.run(import_module(f"tests.benchmarks.{name}").measure())
    except NotInstalled as reason:
        print(f"  skipped: {reason}")
        return True
    verdicts, unused = [], set(TARGETS[name])
    for label, figure in figures.items():
        line = f"  {label:56}{figure:10.2f}"
        for pattern, ((words, holds), target) in TARGETS[name].items():
            if fnmatchcase(label, pattern):
                unused.discard(pattern)
                verdicts.append(holds(figure, target))
                line += f"  {'met' if verdicts[-1] else 'MISSED'}: {words} {target}"
        print(line, flush=True)
    assert not unused, f"nothing was measured for {unused}"
    return all(verdicts)


if unknown := set(sys.argv[1:]) - set(TARGETS):
    sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(TARGETS)}")
results = [report(name) for name in sys.argv[1:] or TARGETS]
sys.exit(0 if all(results) else 1)
