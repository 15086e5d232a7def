"""Writing `setup`'s answers to settings.toml, whose comments and layout stay."""

from collections.abc import Sequence
from pathlib import Path

import tomlkit

from botcmds.base.files import write_private
from botcmds.core.settings import FILE_NAME


def save_answers(home: Path, language: str, owners: Sequence[str]) -> None:
    """Owners are added to those that are there."""
    path = home / FILE_NAME
    before = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
    document = tomlkit.parse(before)
    if document.get("language") != language:
        document["language"] = language
    for owner in owners:
        if owner not in document.get("owners", []):
            document.setdefault("owners", tomlkit.array())
            document["owners"].append(owner)
    if (after := tomlkit.dumps(document)) != before:
        write_private(path, after.encode())
