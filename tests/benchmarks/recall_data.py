"""The conversations and questions in the folder that BOTCMDS_TEST_RECALL_DATA names."""

import json
import os
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from botcmds.base.durations import MINUTE
from tests.support.gateway import NotInstalled
from tests.support.home import ms

HELD_OUT = {"English": slice(3, None), "Chinese": slice(5, None)}
"""The conversations that the ranking was not tuned on."""


class Message(NamedTuple):
    at: int
    is_user: bool
    text: str


class Sample(NamedTuple):
    messages: list[Message]
    questions: list[tuple[str, set[int]]]
    """Each with the numbers of the messages that answer it."""


def read_lines(name):
    if not (folder := os.environ.get("BOTCMDS_TEST_RECALL_DATA")):
        raise NotInstalled("BOTCMDS_TEST_RECALL_DATA is not set")
    return [json.loads(line) for line in Path(folder, name).read_bytes().splitlines()]


def english():
    for talk in read_lines("locomo.jsonl"):
        numbers = {each["id"]: number for number, each in enumerate(talk["messages"])}
        messages = [
            Message(
                ms(datetime.strptime(each["date"], "%I:%M %p on %d %B, %Y").isoformat()),
                each["speaker"] == talk["speaker_a"],
                f"{each['speaker']}: {each['text']}".strip(),
            )
            for each in talk["messages"]
        ]
        questions = [
            (each["question"], {numbers[name] for name in each["evidence"] if name in numbers})
            for each in talk["questions"]
        ]
        yield Sample(messages, questions)


def chinese():
    labels = json.loads(Path(__file__).with_name("recall_labels.json").read_bytes())["evidence"]
    for talk, evidence in zip(read_lines("memorybank-zh.jsonl"), labels, strict=True):
        messages = [
            Message(ms(f"{day}T10:00") + turn * MINUTE, part == "query", each[part].strip())
            for day, turns in talk["history"].items()
            for turn, each in enumerate(turns)
            for part in ("query", "response")
        ]
        yield Sample(messages, list(zip(talk["questions"], map(set, evidence), strict=True)))
