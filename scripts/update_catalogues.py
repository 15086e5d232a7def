"""Brings the Chinese catalogues in step with the source: `python scripts/update_catalogues.py`.

Each folder that has messages has its own `zh_CN.po`. This adds new messages to them, drops unused ones, and
compiles them all into locales/. Run it again after translating.
"""

import ast
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from botcmds.base.i18n import DOMAIN

ROOT = Path(__file__).parents[1]
LOCALE = "zh_CN"
_FIXED_DATE = datetime(2027, 1, 1, tzinfo=UTC)


def _files(pattern):
    return sorted([*ROOT.glob(f"botcmds/**/{pattern}"), *ROOT.glob(f"adapters/**/{pattern}")])


def messages_in_source():
    """Each message, with the catalogue that holds it: the lowest layer's, if several use it."""
    messages = {}
    for path in sorted(_files("*.py"), key=lambda path: "features" in path.relative_to(ROOT).parts):
        parts = path.parent.relative_to(ROOT).parts
        folder = ROOT.joinpath(*parts[: 3 if "features" in parts else 2])
        nodes = [
            n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.Call | ast.FunctionDef)
        ]
        for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset)):
            if message := _message_of(node):
                messages.setdefault(message, folder / f"{LOCALE}.po")
    return messages


def _message_of(node):
    """A marked string, an argument's placeholder in usage lines, or a text of `--help`."""
    match node:
        case ast.Call(func=ast.Name(id="t" | "gettext_noop"), args=[ast.Constant(value=message), *_]):
            return message
        case ast.Call(func=ast.Name(id="Argument"), args=[ast.Constant(value=name), *_]):
            return None if any(keyword.arg == "choices" for keyword in node.keywords) else f"<{name}>"
        case ast.Call(func=ast.Attribute(value=ast.Name(id="click"), attr="option")):
            return next((keyword.value.value for keyword in node.keywords if keyword.arg == "help"), None)
        case ast.FunctionDef(decorator_list=[ast.Call(func=ast.Attribute(value=ast.Name(id="click"))), *_]):
            return ast.get_docstring(node)
    return None


def translations():
    found = {}
    for path in _files(f"{LOCALE}.po"):
        with path.open("rb") as file:
            found |= {message.id: message.string for message in read_po(file) if message.id}
    return found


def _catalogue(messages, known):
    catalogue = Catalog(LOCALE, header_comment="", project="botcmds", version="", fuzzy=False)
    catalogue.creation_date = catalogue.revision_date = _FIXED_DATE
    catalogue.msgid_bugs_address = catalogue.last_translator = catalogue.language_team = "botcmds"
    for message in messages:
        catalogue.add(message, known.get(message, ""))
    return catalogue


def update():
    known, messages, by_file = translations(), messages_in_source(), defaultdict(list)
    for message, path in messages.items():
        by_file[path].append(message)
    for path in {*_files(f"{LOCALE}.po")} - {*by_file}:
        path.unlink()
    for path, own in by_file.items():
        with path.open("wb") as file:
            write_po(file, _catalogue(own, known), width=0)
    with (ROOT / "locales" / LOCALE / "LC_MESSAGES" / f"{DOMAIN}.mo").open("wb") as file:
        write_mo(file, _catalogue(messages, known))


if __name__ == "__main__":
    update()
