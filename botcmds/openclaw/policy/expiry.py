"""Whether a conversation has expired, and when it will. Pure, with times in ms."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from enum import StrEnum

from botcmds.base.durations import MINUTE
from botcmds.base.times import local, moment_of, next_time
from botcmds.openclaw.policy.resolve import Policy, ResetMode
from botcmds.openclaw.releases import ReleaseTraits
from botcmds.openclaw.stores.base import Entry

_DAY = timedelta(days=1)
_HORIZON = 253_370_764_800_000  # The year 9999.


class Clock(StrEnum):
    """What ends a conversation."""

    DAILY = "daily"
    IDLE = "idle"
    TIMEOUT = "timeout"
    """A chat's own timeout, which botcmds enforces."""


@dataclass(frozen=True)
class Verdict:
    is_expired: bool
    deadline: int | None
    """The first millisecond at which it is stale: to come if active, past if expired."""
    clock: Clock | None
    """None if nothing is scheduled, or if OpenClaw marked it for a reset."""


def last_boundary(traits: ReleaseTraits, hour: int, zone: tzinfo, now: int) -> int:
    """The daily rule ends every conversation that started before this moment."""
    day = local(now, zone).date()
    today = _at(day, time(hour), zone)
    if now >= today:
        return today
    # On a day whose hour is skipped, older releases move yesterday's boundary forward too.
    return _at(day - _DAY, local(today, zone).time() if traits.gap_day_defect else time(hour), zone)


def _at(day: date, clock: time, zone: tzinfo) -> int:
    return moment_of(datetime.combine(day, clock, zone))


@dataclass(frozen=True)
class Clocks:
    """OpenClaw's two clocks, for one stored entry."""

    traits: ReleaseTraits
    policy: Policy
    entry: Entry
    zone: tzinfo

    def verdict(self, now: int) -> Verdict:
        if self.traits.zero_forces_reset and self.entry.updated_at == 0:
            return Verdict(True, None, None)
        if clock := self.stale_by(now):
            return Verdict(True, self._expired_at(clock, now), clock)
        for moment in sorted(moment for moment in self._turning_points(now) if now < moment < _HORIZON):
            if clock := self.stale_by(moment):
                return Verdict(False, moment, clock)
        return Verdict(False, None, None)

    def stale_by(self, now: int) -> Clock | None:
        """The clock that OpenClaw would blame for a message at `now`: the earlier, daily on a tie."""
        started, active = self._times(now)
        fired = {}
        if self.policy.mode == ResetMode.DAILY and started < (
            boundary := last_boundary(self.traits, self.policy.at_hour, self.zone, now)
        ):
            fired[Clock.DAILY] = boundary
        if (limit := self.policy.idle_limit) and now > active + limit * MINUTE:
            fired[Clock.IDLE] = active + limit * MINUTE
        return min(fired, key=fired.__getitem__, default=None)

    def _times(self, now: int) -> tuple[int, int]:
        """What the daily clock and the idle clock count from."""
        entry = self.entry
        if not self.traits.split_clocks:
            return entry.updated_at, entry.updated_at

        def usable(moment: int | None, otherwise: int) -> int:
            return otherwise if moment is None or (self.traits.ignores_future and moment > now) else moment

        started = usable(entry.started_at, usable(entry.updated_at, 0))
        return started, usable(entry.last_interaction_at, started)

    def _boundaries_near(self, moment: int) -> list[int]:
        day, clocks = local(moment, self.zone).date(), (time(0), time(self.policy.at_hour))
        return [_at(day + offset * _DAY, clock, self.zone) for offset in range(3) for clock in clocks]

    def _turning_points(self, now: int) -> set[int]:
        """Every moment at which the verdict can change. It does not always change only once."""
        stored = {self.entry.updated_at, self.entry.started_at or 0, self.entry.last_interaction_at or 0}
        points = set(stored)
        if limit := self.policy.idle_limit:
            points.update(moment + limit * MINUTE + 1 for moment in stored)
        if self.policy.mode == ResetMode.DAILY:
            for moment in {max(now, moment) for moment in stored}:
                points.update(self._boundaries_near(moment))
        return points

    def _expired_at(self, clock: Clock, now: int) -> int | None:
        started, active = self._times(now)
        if not started:
            return None
        if clock is Clock.IDLE:
            return active + (self.policy.idle_limit or 0) * MINUTE + 1
        return min(next_time(time(self.policy.at_hour), started, self.zone), now)
