"""Loading OpenClaw's config: JSON5, `$include` and `${VAR}`."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import json5

from botcmds.base.i18n import t
from botcmds.base.json5_text.tree import EditError, value_of
from botcmds.base.reply import Problem
from botcmds.base.text import Text
from botcmds.openclaw.config.env_file import read_env_file
from botcmds.openclaw.locations import Locations

MAX_CONFIG_BYTES = 2 * 1024 * 1024
QUICK_BYTES = 64 * 1024
"""Files of up to this size in all load in a moment."""
MAX_INCLUDE_DEPTH = 10
MAX_INCLUDES = 500
MAX_NESTING = 100
"""Far beyond any real config, and within what Python can walk by recursion."""
INCLUDE = "$include"

KeyPath = tuple[str, ...]
_VARIABLE = re.compile(r"\$(\$?)\{([A-Z_][A-Z0-9_]*)\}")
_last_parsed: dict[Path, tuple[str, Any, str | None, int]] = {}
"""A broken config is looked at again every second until it is mended."""
_FULL_WIDTH = {
    "：": ":",
    "，": ",",
    "“": '"',
    "”": '"',
    "‘": "'",
    "’": "'",
    "｛": "{",
    "｝": "}",
    "【": "[",
    "】": "]",
}


def dig(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def section(value: Any, *path: str) -> dict[str, Any]:
    """The object at `path`, or an empty one."""
    found = dig(value, *path)
    return found if isinstance(found, dict) else {}


def items(value: Any, *path: str) -> list[Any]:
    """The array at `path`, or an empty one."""
    found = dig(value, *path)
    return found if isinstance(found, list) else []


@dataclass(frozen=True)
class Source:
    """One file's own content, and the place in the config at which it is merged."""

    path: Path
    mount: KeyPath
    value: Any = field(repr=False)


@dataclass(frozen=True)
class Config:
    data: dict[str, Any] = field(repr=False)
    sources: tuple[Source, ...]
    """Weakest first: a later one overrides an earlier one. Empty if there is no config file."""
    files: Mapping[Path, bytes | None] = field(repr=False)
    """Everything that was read, to notice a change."""
    env: Mapping[str, str] = field(repr=False)
    """The environment as the gateway would have it."""
    own_env: Mapping[str, str] = field(repr=False)
    """The part of it that OpenClaw's own files set."""

    def is_current(self) -> bool:
        return all(_read(path) == content for path, content in self.files.items())


class SlowToLoad(Exception):
    """Its argument stands for the content read so far."""


def load_config(
    locations: Locations,
    env: Mapping[str, str],
    pending: Mapping[Path, bytes] | None = None,
    *,
    only_if_quick: bool = False,
) -> Config:
    """Load it, or with `pending`, what it would be once those files were written."""
    loader = _Loader(pending or {}, only_if_quick)
    data = {} if loader.read(locations.config) is None else loader.load(locations.config, (), ())
    if not isinstance(data, dict):
        raise _broken(t("It must be one object in curly braces."), locations.config)
    written = {**section(data, "env", "vars"), **section(data, "env")}
    own_env = {name: value for name, value in written.items() if isinstance(value, str) and value.strip()}
    for dotenv in filter(None, map(loader.read, locations.env_files())):
        own_env.update({name: value for name, value in read_env_file(dotenv).items() if value})
    whole_env = {**own_env, **{name: value for name, value in env.items() if value}}
    return Config(_substitute(data, whole_env), tuple(loader.sources), loader.files, whole_env, own_env)


def _broken(cause: Text, path: Path) -> Problem:
    return Problem(
        t("OpenClaw's config cannot be read, so I cannot tell which rules apply."),
        cause,
        private=t("File: `{path}`", path=path),
        finding="config-unreadable",
    )


def _read(path: Path) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read(min(os.fstat(file.fileno()).st_size, MAX_CONFIG_BYTES) + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise _broken(t("The system says: {reason}", reason=error.strerror), path) from None


class _Loader:
    def __init__(self, pending: Mapping[Path, bytes], only_if_quick: bool) -> None:
        self._only_if_quick = only_if_quick
        self.files: dict[Path, bytes | None] = dict(pending)
        self.sources: list[Source] = []

    def read(self, path: Path) -> bytes | None:
        if path not in self.files:
            self.files[path] = _read(path)
        return self.files[path]

    def load(self, path: Path, mount: KeyPath, chain: tuple[Path, ...]) -> Any:
        content = self.read(path)
        if content is None:
            raise _broken(t("A file named by `$include` does not exist."), path)
        if self._only_if_quick and sum(map(len, filter(None, self.files.values()))) > QUICK_BYTES:
            raise SlowToLoad(hash(tuple(self.files.values())))
        value = _parse(content, path)
        resolved = self._resolve(value, mount, (*chain, path))
        self.sources.append(Source(path, mount, value))
        return resolved

    def _resolve(self, value: Any, mount: KeyPath, chain: tuple[Path, ...]) -> Any:
        if len(mount) > MAX_NESTING:
            raise _broken(t("It is nested too deeply."), chain[-1])
        if isinstance(value, list):
            return [self._resolve(item, (*mount, f"[{index}]"), chain) for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        included: Any = {}
        names = value.get(INCLUDE, [])
        for name in names if isinstance(names, list) else [names]:
            included = _merge(included, self.load(self._included(name, chain), mount, chain))
        own = {
            key: self._resolve(item, (*mount, key), chain) for key, item in value.items() if key != INCLUDE
        }
        if own and not isinstance(included, dict):
            raise _broken(
                t("An `$include` with keys beside it must name a file that holds an object."), chain[-1]
            )
        return _merge(included, own) if own else included

    def _included(self, name: object, chain: tuple[Path, ...]) -> Path:
        if not isinstance(name, str) or "\0" in name:
            raise _broken(t("`$include` takes a file name or a list of them."), chain[-1])
        path = Path(os.path.normpath(chain[-1].parent / name))
        if path in chain:
            raise _broken(t("Its `$include` files include each other in a circle."), path)
        if len(chain) > MAX_INCLUDE_DEPTH:
            raise _broken(t("`$include` goes more than {limit} files deep.", limit=MAX_INCLUDE_DEPTH), path)
        if len(self.sources) > MAX_INCLUDES:
            raise _broken(t("It includes more than {limit} files.", limit=MAX_INCLUDES), path)
        return path


def outside_includes(config: Config, locations: Locations) -> list[Path]:
    """Included files beyond the folders to which newer releases confine them."""
    widened = filter(None, config.env.get("OPENCLAW_INCLUDE_ROOTS", "").split(os.pathsep))
    roots = [root.resolve() for root in (locations.config.parent, *map(locations.expand, widened))]
    included = [source.path for source in config.sources[:-1]]
    return [path for path in included if not any(path.resolve().is_relative_to(root) for root in roots)]


def _parse(content: bytes, path: Path) -> Any:
    if len(content) > MAX_CONFIG_BYTES:
        raise _broken(t("It is larger than {limit} MB.", limit=MAX_CONFIG_BYTES // 2**20), path)
    if b"\0" in content:
        raise _broken(t("It is not UTF-8, which OpenClaw needs. Save it as UTF-8."), path)
    # OpenClaw too reads stray bytes, such as a GBK comment, as replacement characters.
    text = content.decode("utf-8-sig", "replace")
    if not text.strip():
        raise _broken(t("The file is empty."), path)
    try:
        try:
            return json.loads(text)  # A hundred times faster, and what OpenClaw itself writes.
        except ValueError:
            return _parse_json5(text, path)
    except RecursionError:
        raise _broken(t("It is nested too deeply."), path) from None


def _json5(text: str) -> tuple[Any, str | None, int]:
    # The scanner is fifty times quicker. The library has the last word on what it refuses.
    with suppress(EditError):
        return value_of(text), None, 0
    value, error, offset = json5.parse(text)
    return value, error, offset or 0


def _parse_json5(text: str, path: Path) -> Any:
    known = _last_parsed.get(path)
    if known is None or known[0] != text:
        known = _last_parsed[path] = (text, *_json5(text))
    _, value, error, offset = known
    if error is None:
        return value
    if offset and text[offset - 1] in (*_FULL_WIDTH, "#"):
        offset -= 1  # The parser stops just past a character that it tried as a letter.
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    found = text[offset : offset + 1]
    if not found:
        cause = t("the file ends too early. It may be half-written, or a closing brace is missing.")
    elif found in _FULL_WIDTH:
        cause = t("`{found}` is a full-width mark. Type `{plain}`.", found=found, plain=_FULL_WIDTH[found])
    elif found == "#":
        cause = t("comments start with `//`, not `#`.")
    else:
        # The character may be part of a secret, so it is not quoted.
        cause = t("this is not valid JSON5. Look for a missing comma, quote or brace.")
    raise _broken(t("Line {line}, column {column}: {cause}", line=line, column=column, cause=cause), path)


def _merge(weaker: Any, stronger: Any) -> Any:
    if isinstance(weaker, list) and isinstance(stronger, list):
        return weaker + stronger
    if isinstance(weaker, dict) and isinstance(stronger, dict):
        return {**weaker, **{key: _merge(weaker.get(key), value) for key, value in stronger.items()}}
    return stronger


def _substitute(value: Any, env: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return _VARIABLE.sub(lambda m: m[0][1:] if m[1] else env.get(m[2], m[0]), value)
    if isinstance(value, dict):
        return {key: _substitute(item, env) for key, item in value.items()}
    return [_substitute(item, env) for item in value] if isinstance(value, list) else value


def is_unresolved(value: object) -> bool:
    """Whether a `${VAR}` is left in it. The gateway may have a variable that botcmds lacks."""
    return isinstance(value, str) and _VARIABLE.search(value) is not None
