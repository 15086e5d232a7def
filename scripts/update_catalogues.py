"""Brings locales/ in step with the source: `python scripts/update_catalogues.py`.

It adds new messages, drops unused ones and compiles. Run it again after translating.
"""

import ast
from datetime import UTC, datetime
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from botcmds.base.i18n import DOMAIN, LOCALES

ROOT = Path(__file__).parents[1]
_FIXED_DATE = datetime(2027, 1, 1, tzinfo=UTC)


def messages_in_source():
    """Each message, with the first file that uses it."""
    messages = {}
    for path in sorted([*ROOT.glob("botcmds/**/*.py"), *ROOT.glob("adapters/**/*.py")]):
        calls = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)]
        for call in sorted(calls, key=lambda node: (node.lineno, node.col_offset)):
            match call:
                case ast.Call(func=ast.Name(id="t" | "later"), args=[ast.Constant(value=message), *_]):
                    messages.setdefault(message, path.relative_to(ROOT).as_posix())
    return messages


def source_of(locale):
    return ROOT / "locales" / locale / "LC_MESSAGES" / f"{DOMAIN}.po"


def translations(locale):
    with source_of(locale).open("rb") as file:
        return {message.id: message.string for message in read_po(file) if message.id}


def update(locale, messages):
    known = translations(locale)
    catalogue = Catalog(locale, header_comment="", project="botcmds", version="", fuzzy=False)
    catalogue.creation_date = catalogue.revision_date = _FIXED_DATE
    catalogue.msgid_bugs_address = catalogue.last_translator = catalogue.language_team = "botcmds"
    for message, file in messages.items():
        catalogue.add(message, known.get(message, message if locale == "en" else ""), [(file, None)])
    with source_of(locale).open("wb") as file:
        write_po(file, catalogue, width=0)
    with source_of(locale).with_suffix(".mo").open("wb") as file:
        write_mo(file, catalogue)


if __name__ == "__main__":
    for name in LOCALES.values():
        update(name, messages_in_source())
