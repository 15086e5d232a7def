"""Nothing acknowledged is lost to other writers or to a kill."""

import asyncio
import subprocess
import sys

import pytest

ORIGINAL = b"# Memory\n" + b"mine\n" * 200
# Pins `tasks` facts at once, `rounds` times, and prints each that was acknowledged.
WRITER = """
import asyncio, os, sys
from botcmds.app import App
from botcmds.base.chat import Chat, Request, Role, Sender

async def pin(app, fact):
    request = Request(f"/remember {fact}", Chat("telegram", "111", False), Sender("111"), role=Role.OWNER)
    reply = await app.answer(request)
    print(fact if reply.ok else reply, flush=True)

async def main(name, tasks, rounds):
    app = App(os.environ, busy_seconds=30)
    for round in range(int(rounds)):
        await asyncio.gather(*(pin(app, f"{name}-{round}-{task}") for task in range(int(tasks))))

asyncio.run(main(*sys.argv[1:]))
"""
DIE_AT = """
import os
real = os.{call}
def die(*arguments):
    if {only_at!r} not in str(arguments):
        return real(*arguments)
    if {after}:
        real(*arguments)
    os._exit(9)
os.{call} = die
"""


def writer(home, *arguments, prelude=""):
    command = [sys.executable, "-c", prelude + WRITER, *map(str, arguments)]
    return subprocess.Popen(command, env=home.process_env(), stdout=subprocess.PIPE, encoding="utf-8")


async def check(home, memory, acknowledged):
    assert all(f"] {fact}\n".encode() in memory.read_bytes() for fact in acknowledged)
    pins = (await home.say("/remember")).data["pins"]
    assert len({pin["text"] for pin in pins}) == len(pins) >= len(acknowledged)
    await home.say((await home.say("/forget all")).data["confirm"])
    assert [path.read_bytes() for path in home.workspace.iterdir()] == [ORIGINAL]


async def test_fifty_writers_at_once_in_five_processes(home, memory):
    memory.write_bytes(ORIGINAL)
    writers = [writer(home, f"w{number}", 10, 1) for number in range(5)]
    acknowledged = [fact for each in writers for fact in each.communicate()[0].splitlines()]
    assert len(acknowledged) == 50
    await check(home, memory, acknowledged)


async def test_kills_during_writes(home, memory):
    memory.write_bytes(ORIGINAL)
    acknowledged = []
    for number in range(4):
        with writer(home, f"k{number}", 1, 80) as process:
            acknowledged += [process.stdout.readline().strip() for _ in range(3)]
            await asyncio.sleep(number * 0.001)
            process.kill()
            acknowledged += process.stdout.read().splitlines()
    await check(home, memory, acknowledged)


@pytest.mark.parametrize(
    ("call", "only_at", "after"),
    [("fsync", "", False), ("replace", "", False), ("replace", "MEMORY", False), ("replace", "MEMORY", True)],
)
async def test_a_death_at_each_step_of_a_write(home, memory, call, only_at, after):
    memory.write_bytes(ORIGINAL)
    await home.say("/remember earlier")
    process = writer(home, "doomed", 1, 1, prelude=DIE_AT.format(call=call, only_at=only_at, after=after))
    assert (process.communicate()[0], process.returncode) == ("", 9)
    assert (b"doomed" in memory.read_bytes()) is after
    await home.say("/remember later")
    await check(home, memory, ["earlier", "later"])
