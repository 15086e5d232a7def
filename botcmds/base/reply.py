"""What the core answers. Each platform has one renderer for it."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from botcmds.base.i18n import language_written
from botcmds.base.text import Span, Text, code, join, plain

MAX_BUTTON_BYTES = 64
"""Telegram's limit on callback data, the smallest of the platforms'."""

Progress = Callable[["Reply"], Awaitable[None]]


@dataclass(frozen=True)
class Button:
    label: Text
    command: str

    def __post_init__(self) -> None:
        if len(self.command.encode()) > MAX_BUTTON_BYTES:
            raise ValueError(f"a button's command takes at most {MAX_BUTTON_BYTES} bytes")

    def as_line(self) -> Text:
        """A reply is sent outside its command's language, so the label has to tell."""
        return join(
            "：" if language_written(str(self.label)) == "zh" else ": ", [self.label, code(self.command)]
        )


@dataclass(frozen=True)
class Attachment:
    name: str
    content: bytes
    media_type: str
    caption: str = ""
    """Shown with the file, where the platform can."""


@dataclass(frozen=True)
class Reply:
    lines: Sequence[Text]
    """The first is the headline. An empty one is a blank line."""
    ok: bool = True
    buttons: Sequence[Button] = ()
    files: Sequence[Attachment] = ()
    data: dict[str, object] = field(default_factory=dict)
    """The further keys of `botcmds say --json`."""
    personal: bool = False
    """Of use to the asker alone, so hidden from the others where the platform can."""
    change: str | None = None
    """Set if the command changed something: a few words for the log, never chat text."""
    logged_as: str = ""
    """The command to log it under, where what was typed stands for another."""
    progress: tuple[int, int] | None = None
    """Steps done and steps in all, on a report of unfinished work."""
    then: Callable[[Progress], Awaitable["Reply"]] | None = None
    """Long work that follows. Its progress replaces this message; its result is a new one."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.without_buttons().lines))

    @property
    def is_refusal(self) -> bool:
        """Whether it failed for want of a right."""
        findings = self.data.get("findings")
        return isinstance(findings, list) and any(finding.startswith("needs-") for finding in findings)

    def without_buttons(self) -> "Reply":
        """The same reply for a place with no buttons: their commands, to be typed."""
        shown = _in_short("\n".join(map(str, self.lines)))
        typed = [button.as_line() for button in self.buttons if _in_short(button.command) not in shown]
        return replace(self, lines=[*self.lines, *typed], buttons=())

    def split(self, fits: Callable[[Sequence[Text]], bool]) -> list["Reply"]:
        """Cut into messages whose lines `fits` accepts. Buttons and files go with the last."""
        if fits(self.lines):
            return [self]
        pages: list[list[Text]] = [[]]
        for line in self.lines:
            for piece in _pieces(line, fits):
                if fits([*pages[-1], piece]):
                    pages[-1].append(piece)
                else:
                    pages.append([piece])
        *leading, last = (page for page in pages if any(page))
        bare = replace(self, buttons=(), files=())
        return [*(replace(bare, lines=page) for page in leading), replace(self, lines=last)]


def _in_short(text: str) -> str:
    return text.replace("/session ", "/sess ")


def _pieces(line: Text, fits: Callable[[Sequence[Text]], bool]) -> Iterator[Text]:
    spans = line.spans
    if fits([line]) or len(str(line)) <= 1:
        yield line
    elif len(spans) > 1:
        yield from _pieces(Text(spans[: len(spans) // 2]), fits)
        yield from _pieces(Text(spans[len(spans) // 2 :]), fits)
    else:
        text, is_code = spans[0]
        for half in (text[: len(text) // 2], text[len(text) // 2 :]):
            yield from _pieces(Text((Span(half, is_code),)), fits)


class Problem(Exception):
    """A refusal or a failure, worded for the user. The core turns it into a reply."""

    def __init__(self, *lines: Text, private: Text | None = None, finding: str | None = None) -> None:
        self.lines = lines
        self.private = private
        """Host paths and the like: only for the owner, away from groups."""
        self.findings = [finding] if finding else []
        super().__init__(str(join(" ", [*lines, private or ""])))

    def reply(self, *, trusted: bool) -> Reply:
        headline, *rest = self.lines
        private = [self.private] if trusted and self.private else []
        data: dict[str, object] = {"findings": self.findings} if self.findings else {}
        return Reply([plain("⚠️ ") + headline, *private, *rest], ok=False, data=data, personal=True)
