import asyncio

import pytest

from botcmds.core import scheduler
from botcmds.core.platforms import CannotListen, PlatformError
from botcmds.core.scheduler import DueQueue, JobFailure, Scheduler, every
from tests.support.home import until


@pytest.fixture
async def jobs():
    jobs = Scheduler()
    yield jobs
    await jobs.close()


async def test_it_tells_which_jobs_have_stopped_or_are_failing(jobs, monkeypatch):
    monkeypatch.setattr(scheduler, "FIRST_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(scheduler, "RECOVERED_AFTER_SECONDS", 0.05)
    is_mended = False

    async def refused():
        raise CannotListen("bad token")

    async def flaky():
        if not is_mended:
            raise PlatformError("offline")

    jobs.spawn(jobs.run({"refused": refused, "flaky": lambda: every(60, flaky)}))
    await until(lambda: len(jobs.failures) == 2)
    assert jobs.failures["flaky"] == JobFailure("offline", is_stopped=False)
    is_mended = True
    await until(lambda: "flaky" not in jobs.failures)
    assert jobs.failures == {"refused": JobFailure("bad token", is_stopped=True)}


async def test_a_step_with_work_left_does_not_wait_for_its_period(jobs):
    answers = [None, False, True, True]

    async def step():
        return answers.pop()

    jobs.spawn(every(3600, step))
    await until(lambda: len(answers) == 1)
    await asyncio.sleep(0.1)
    assert answers == [None]


async def test_failing_work_backs_off_up_to_its_cap_and_is_logged_once(jobs, caplog):
    now, tried = 0, []

    async def work(key):
        tried.append(now)
        raise OSError("busy")

    queue = DueQueue(lambda: now, work, 1, lambda error: 4)
    queue.put("a", 2)
    queue.put("a", 9)
    jobs.spawn(queue.run("test", 2, 0))
    while now < 14:
        now += 1
        for _ in range(10):
            await asyncio.sleep(0)
    assert tried == [2, 3, 5, 9, 13]
    assert caplog.text.count("busy") == 1
