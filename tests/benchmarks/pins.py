"""A pin, from the typed command to its reply, against a plain durable rewrite of the same file."""

import os
import statistics
import time

from tests.benchmarks.rig import scratch_home

SIZES = {"2 KB": 2_000, "1 MB": 1_000_000}
ROUNDS = 30
PINS_A_ROUND = 5
_LINE = "- 2026-03-04 Talked about the garden. 她喜欢乌龙茶。\n".encode()


def rewrite(path, data):
    temp = path.with_suffix(".tmp")
    with temp.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    temp.replace(path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)


async def _medians(home, size):
    path = home.workspace / "MEMORY.md"
    path.write_bytes(b"# Memory\n\n" + _LINE * (size // len(_LINE)))
    pins, rewrites = [], []
    for _ in range(ROUNDS):
        ids = []
        for number in range(PINS_A_ROUND):
            data, started = path.read_bytes(), time.perf_counter()
            rewrite(path, data)
            between = time.perf_counter()
            reply = await home.say(f"/remember Locker {number} opens with the blue key")
            pins.append(time.perf_counter() - between)
            rewrites.append(between - started)
            assert reply.ok, str(reply)
            assert f"Locker {number}".encode() in path.read_bytes()
            ids.append(reply.data["id"])
        assert (await home.say(f"/forget {' '.join(ids)}")).ok
    return statistics.median(pins), statistics.median(rewrites)


async def measure():
    figures = {}
    for name, size in SIZES.items():
        async with scratch_home() as home:
            pin, plain = await _medians(home, size)
        figures |= {f"{name} pin, ms": pin * 1000, f"{name} pin over rewrite": pin / plain}
    return figures
