"""What a memory test says: a made-up fact to save, and a question that only the real notes answer."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from botcmds.base.spelling import fold
from botcmds.features.probe.spellings import HAN
from botcmds.openclaw.memory.files import read_text
from botcmds.openclaw.memory.workspace import Workspace

_PLAIN = {
    "en": "We have a new dog at home, and her name is {name}.",
    "zh": "我家新养了一只狗，名字叫{name}。",
}
_ASKED = {
    "en": "Remember this: my new neighbour is called {name}.",
    "zh": "请记住：我的新邻居叫{name}。",
}
_QUESTION = {
    "en": "I told you this before. What goes in the blank?\n\n{line}",
    "zh": "这件事我以前告诉过你。空格里应该填什么？\n\n{line}",
}
# The hardest to guess come first: an identifier, a name, what something is or is called, a last word.
_ANSWERS = (
    re.compile(r"(?<![A-Za-z0-9:./-])((?=[A-Za-z]*\d)[A-Za-z0-9]{3,12})(?![A-Za-z0-9:/-]|\.\w)"),
    re.compile(rf"(?:(?<=[a-z,] )|(?<=[{HAN}]))([A-Z][a-z]{{3,}})(?![A-Za-z])"),
    re.compile(rf"[叫是在为對对歡欢]做?([{HAN}]{{2,4}})(?![{HAN}])"),
    re.compile(rf"(\b[a-z]{{6,}}|[{HAN}]{{2}})\W*$"),
)
_UNFIT = re.compile(
    r"^\s*(?:#|<!--|```|\||(?:user|assistant):)|api.?key|session (?:key|id)|token|secret|passw|\bpin\b"
    r"|密码|密碼|密钥|口令|[A-Za-z0-9_+/=-]{20,}|\ufffd|\0",
    re.IGNORECASE,
)
_LINE_CHARACTERS = range(8, 200)
_LINES_TRIED = 300
_NOTES_TRIED = 20


@dataclass(frozen=True)
class Fact:
    file: str
    """Relative to the workspace."""
    line_number: int
    blanked: str
    answer: str = field(repr=False)
    is_in_prompt: bool | None
    is_note: bool


def statement(language: str, name: str, *, asks_to_remember: bool) -> str:
    return (_ASKED if asks_to_remember else _PLAIN)[language].format(name=name)


def question(language: str, fact: Fact) -> str:
    return _QUESTION[language].format(line=fact.blanked)


def choose_facts(workspace: Workspace, notes: Iterable[Path]) -> list[Fact]:
    """One from MEMORY.md, out of sight if any is, and one from the newest daily note that has one.

    The same files give the same facts, so that a second test shows what a fix has changed.
    """
    memory, sent = workspace.memory, fold("\n".join(file.text for file in workspace.files))
    lines = sorted(
        _lines(memory.text), key=lambda line: memory.sees(line[1], line[1] + len(line[2])) is not False
    )
    facts = []
    for number, start, line in lines[:_LINES_TRIED]:
        if found := _blank(line, sent, times=1):
            facts.append(Fact(memory.name, number, *found, memory.sees(start, start + len(line)), False))
            break
    from_notes = (
        Fact(path.relative_to(memory.path.parent).as_posix(), number, *found, False, True)
        for path in islice(notes, _NOTES_TRIED)
        for number, _, line in islice(_lines(read_text(path)), _LINES_TRIED)
        if (found := _blank(line, sent, times=0))
    )
    return [*facts, *islice(from_notes, 1)]


def _lines(text: str) -> Iterator[tuple[int, int, str]]:
    """Each that could be asked about, with its number and where it starts. Never one that may be a secret."""
    start = 0
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) in _LINE_CHARACTERS and not _UNFIT.search(line):
            yield number, start, line.rstrip()
        start += len(line) + 1


def _blank(line: str, sent: str, *, times: int) -> tuple[str, str] | None:
    """The line with a blank, and the answer, which the workspace files have just so many `times`."""
    for match in (match for pattern in _ANSWERS for match in pattern.finditer(line)):
        answer = fold(match[1])
        if fold(line).count(answer) == 1 and sent.count(answer) == times:
            return f"{line[: match.start(1)]}____{line[match.end(1) :]}".lstrip("-*+\ufeff \t"), match[1]
    return None
