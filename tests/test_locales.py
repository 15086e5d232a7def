"""The catalogues stay in step with the source."""

import re
from pathlib import Path

from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po

ROOT = Path(__file__).parents[1]


def messages_in_source():
    keywords = {"t": None, "later": None}
    found = (extract_from_dir(ROOT / name, keywords=keywords) for name in ("botcmds", "adapters"))
    return {message: file for each in found for file, _, message, *_ in each}


def catalogue(locale):
    entries = {}
    for path in (ROOT / "locales" / locale / "LC_MESSAGES").glob("*.po"):
        with path.open("rb") as file:
            entries |= {message.id: message.string for message in read_po(file) if message.id}
    return entries


def test_every_message_has_a_chinese_translation():
    chinese = catalogue("zh_CN")
    assert [(file, text) for text, file in messages_in_source().items() if not chinese.get(text)] == []


def test_no_translation_is_left_over():
    assert catalogue("zh_CN").keys() - messages_in_source().keys() == set()


def test_translations_keep_their_values_and_code():
    for english, chinese in catalogue("zh_CN").items():
        assert set(re.findall(r"\{\w+\}", chinese)) == set(re.findall(r"\{\w+\}", english)), english
        assert chinese.count("`") == english.count("`"), english
