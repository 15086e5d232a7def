"""The catalogues stay in step with the source."""

import ast
import re
from pathlib import Path

from babel.messages.pofile import read_po

ROOT = Path(__file__).parents[1]


def messages_in_source():
    messages = {}
    for path in sorted([*ROOT.glob("botcmds/**/*.py"), *ROOT.glob("adapters/**/*.py")]):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Call(func=ast.Name(id="t" | "later"), args=[ast.Constant(value=message), *_]):
                    messages[message] = path.relative_to(ROOT).as_posix()
    return messages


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
