"""Which of a transcript's events OpenClaw sends with the next message. Reads a bounded part of it."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile

from botcmds.openclaw.config.load import dig, section
from botcmds.openclaw.policy.history_limit import HistoryLimit
from botcmds.openclaw.prompt.summary import Compaction
from botcmds.openclaw.prompt.tokens import estimate_message
from botcmds.openclaw.releases import CompactionRule, ReleaseTraits
from botcmds.openclaw.stores.base import whole_number
from botcmds.openclaw.stores.branch import END, Branch, Placed, role_of
from botcmds.openclaw.stores.transcripts import MAX_EVENTS, TranscriptMessage, message_in, time_of

COUNTED = 100
"""Messages are counted up to here."""
LOADED_EVENTS = 10_000
_UNKNOWN_WINDOW = 128_000
_HEADER_BYTES = 256
"""Room for the transcript's first event, which is always loaded."""
_TURNS_FOR_PACE = 9


@dataclass(frozen=True)
class Rules:
    traits: ReleaseTraits
    limit: HistoryLimit | None
    window: int | None
    quoted: int
    """How many of the latest messages the channel quotes beside the new one."""
    has_token_count: bool = True
    is_under_way: bool = False
    """The turn has begun, so a stored message that has no reply yet is its own."""


@dataclass(frozen=True)
class Load:
    """OpenClaw loads only so many bytes of a transcript, whatever the model could read."""

    most_bytes: int
    used_bytes: int
    turns: int


@dataclass(frozen=True)
class Usage:
    """What the provider reported for the last request of a turn."""

    prompt: int
    output: int


@dataclass(frozen=True)
class History:
    """Positions are those of `TranscriptMessage`. Each `*_from` is the first one that its rule lets by."""

    kept_from: int = 0
    """By the latest compaction or reset."""
    loaded_from: int = 0
    limited_from: int = 0
    reset_position: int = -1
    """Of the latest reset event, if any."""
    carried: range = range(0)
    """What that reset carried over, while no compaction has followed. History limits spare it."""
    reset_tail_from: int = END
    """What a timed reset would carry over now."""
    compaction: Compaction | None = None
    """The one whose summary stands for the earlier messages."""
    is_summary_sent: bool = False
    turns: int = 0
    """Since `kept_from`. Counted only as far as a history limit needs."""
    load: Load | None = None
    latest: tuple[TranscriptMessage, ...] = ()
    """Newest first: enough to count and to quote."""
    quoted: tuple[int, ...] = ()
    """Newest first, if nobody else has spoken in the chat since."""
    oldest: TranscriptMessage | None = None
    """Of those sent as they were written."""
    usages: tuple[Usage, ...] = ()
    """Of the latest turns since the last compaction or reset, newest first."""
    estimated_tokens: int | None = None
    """What OpenClaw goes by when it has no count: all since the last reset, summarised or not."""
    unanswered: int | None = None
    """A last message that has no reply."""
    copies: frozenset[str] = frozenset()
    is_certain: bool = True

    @property
    def ends_in_compaction(self) -> bool:
        return self.compaction is not None and not (
            self.latest and self.latest[0].position > self.compaction.position
        )

    def is_sent(self, position: int) -> bool:
        is_within_limit = position >= self.limited_from or position in self.carried
        return is_within_limit and position >= max(self.kept_from, self.loaded_from)


def read_history(branch: Branch, rules: Rules, started_at: int) -> History:
    traits, limit = rules.traits, rules.limit
    boundary = branch.latest("compaction", "reset")
    position, event = boundary or (-1, {})
    kept_from = _first_kept(branch, boundary)
    is_reset = event.get("type") == "reset"
    reset = boundary if is_reset or not boundary else branch.latest("reset")
    compaction = compaction_at(boundary, kept_from) if boundary and not is_reset else None
    counted_from = position if is_reset else kept_from

    # Where sizes are read, they also count the turns.
    is_measured = bool(traits.loaded_bytes_per_token or (limit and traits.history_batches))
    tail = _tail(branch, kept_from, rules.quoted, limit.most + 2 if limit and not is_measured else 0)
    last = next((placed for placed in tail if role_of(placed[1])), None)
    unanswered = last[0] if last and role_of(last[1]) == "user" else None
    end = unanswered if rules.is_under_way and unanswered is not None else END
    tail = [placed for placed in tail if placed[0] < end]

    loaded_from, limited_from, load = 0, 0, None
    if is_measured:
        positions, size, turns_before = branch.sizes(kept_from, LOADED_EVENTS + 1)
        first, stop = 0, bisect_left(positions, end)
        if traits.loaded_bytes_per_token:
            most = (rules.window or _UNKNOWN_WINDOW) * traits.loaded_bytes_per_token - _HEADER_BYTES
            first = max(bisect_left(size, size[stop] - most), stop - LOADED_EVENTS)
            loaded_from = (positions[first] if first < len(positions) else END) if first else 0
            load = Load(most, size[stop], turns_before[stop])
        turns = turns_before[stop] - turns_before[min(stop, max(first, bisect_left(positions, counted_from)))]
        if limit and turns > limit.most:
            limited_from = positions[
                bisect_left(turns_before, turns_before[stop] - limit.kept(turns) + 1) - 1
            ]
    else:
        asked = [at for at, each in tail if at >= counted_from and role_of(each) == "user"]
        turns = len(asked)
        if limit and turns > limit.most:
            limited_from = asked[limit.kept(turns) - 1]

    carried = range(kept_from, position) if is_reset else range(0)
    start = max(kept_from, loaded_from)
    start = start if start in carried else max(start, limited_from)
    opening = (each for each in _messages(islice(branch.forwards(start), MAX_EVENTS)) if each.position < end)
    is_cut_off = loaded_from > position or (limited_from and not traits.history_batches)
    usages = tuple(islice(_usages(each for at, each in tail if at > position), _TURNS_FOR_PACE))
    is_estimated = traits.compaction_rule is CompactionRule.BEFORE_TURN and not (
        usages or rules.has_token_count or rules.is_under_way
    )
    reset_position = reset[0] if reset else -1
    return History(
        estimated_tokens=_estimate(branch, min(reset_position, kept_from), rules.window)
        if is_estimated
        else None,
        kept_from=kept_from,
        loaded_from=loaded_from,
        limited_from=limited_from,
        reset_position=reset_position,
        carried=carried,
        reset_tail_from=_reset_tail(tail, kept_from, traits.reset_carries),
        compaction=compaction,
        is_summary_sent=compaction is not None and not is_cut_off,
        turns=turns,
        load=load,
        latest=tuple(_messages(tail)),
        quoted=_quoted(tail, rules.quoted, started_at),
        oldest=next(opening, None),
        usages=usages,
        unanswered=None if rules.is_under_way else unanswered,
        copies=branch.copies(),
        is_certain=branch.is_certain,
    )


def compaction_at(placed: Placed, first_kept: int) -> Compaction:
    position, event = placed
    summary, tokens = str(event.get("summary") or ""), whole_number(event.get("tokensBefore"))
    return Compaction(position, time_of(event), summary, first_kept, tokens)


def replaced_by(
    branch: Branch, compaction: Compaction
) -> tuple[list[TranscriptMessage], TranscriptMessage | None]:
    """What it took out of the prompt: the latest messages, up to one more than COUNTED, and the first."""
    since = _first_kept(branch, branch.latest("compaction", "reset", before=compaction.position))
    events = takewhile(lambda placed: placed[0] >= since, branch.backwards(compaction.first_kept))
    latest = list(islice(_messages(islice(events, MAX_EVENTS)), COUNTED + 1))
    return latest, next(_messages(branch.forwards(since)), None) if latest else None


def _first_kept(branch: Branch, boundary: Placed | None) -> int:
    if boundary is None:
        return 0
    position, event = boundary
    kept = event.get("firstKeptEntryId")
    found = branch.position_of(kept, position) if isinstance(kept, str) else None
    return position if found is None else found


def _tail(branch: Branch, kept_from: int, quoted: int, turns: int) -> list[Placed]:
    """Newest first, until there are enough messages to count and to quote, and that many turns."""
    tail: list[Placed] = []
    said = 0
    for position, event in islice(branch.backwards(), max(MAX_EVENTS, LOADED_EVENTS * (turns > 0))):
        if said > quoted and (position < kept_from or (said > COUNTED + 1 and turns <= 0)):
            break
        tail.append((position, event))
        role = role_of(event)
        said += role == "user" or (role == "assistant" and dig(event, "message", "stopReason") != "toolUse")
        turns -= role == "user"
    return tail


def _estimate(branch: Branch, since: int, window: int | None) -> int:
    """Up to the window, beyond which the figure makes no difference."""
    tokens = 0
    for position, event in islice(branch.backwards(), MAX_EVENTS):
        if position < since or tokens > (window or 0):
            break
        tokens += estimate_message(section(event, "message"))
    return tokens


def _messages(events: Iterable[Placed]) -> Iterator[TranscriptMessage]:
    return filter(None, (message_in(*placed) for placed in events))


def _reset_tail(tail: list[Placed], kept_from: int, most: int) -> int:
    """It begins with a message from the user's side."""
    spoken = [
        placed for placed in tail if placed[0] >= kept_from and role_of(placed[1]) in ("user", "assistant")
    ]
    return min((position for position, event in spoken[:most] if role_of(event) == "user"), default=END)


def _quoted(tail: list[Placed], most: int, started_at: int) -> tuple[int, ...]:
    # The channel's own time counts, so a conversation's first message is from before its start.
    recent = (
        (position, event)
        for position, event in tail
        if (whole_number(dig(event, "message", "timestamp")) or time_of(event) or 0) >= started_at
    )
    return tuple(message.position for message in islice(_messages(recent), most))


def _usages(events: Iterable[dict[str, object]]) -> Iterator[Usage]:
    is_last_of_turn = True
    for event in events:
        usage = section(event, "message", "usage")
        prompt = sum(whole_number(usage.get(name)) or 0 for name in ("input", "cacheRead", "cacheWrite"))
        if role_of(event) == "user":
            is_last_of_turn = True
        elif prompt and is_last_of_turn:
            is_last_of_turn = False
            yield Usage(prompt, whole_number(usage.get("output")) or 0)
