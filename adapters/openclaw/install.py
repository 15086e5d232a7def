"""`botcmds install` and `botcmds uninstall`."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from botcmds.base.files import write_private
from botcmds.base.i18n import current_language, t
from botcmds.base.reply import Problem, Reply
from botcmds.base.text import Text, join
from botcmds.core.context import Context
from botcmds.openclaw.config.edit import Edit, plan_edit, write_edit
from botcmds.openclaw.config.load import dig, items
from botcmds.openclaw.view import View

from .config_changes import Receipt, add_bridge, remove_bridge
from .layout import (
    ALLOW,
    ENABLED,
    ENTRY,
    PLUGIN_ID,
    ban,
    endpoint_file,
    is_allowed,
    plugin_folder,
)
from .limits import missing_permission, release_limits
from .notes import notes_file
from .plugin_files import plugin_files

_RECEIPT = "receipt.json"


class _Outcome(NamedTuple):
    edit: Edit
    is_new: bool
    is_refreshed: bool


async def install(context: Context) -> Reply:
    edit, is_new, is_refreshed = outcome = await _install(context, context.settings.language)
    lines = [_headline(outcome)]
    if is_refreshed and not is_new:
        lines.append(_restart())
    elif is_new or edit.contents:
        lines.append(_how_it_applies(edit))
    lines += _remarks(edit)
    if missing := missing_permission(edit.after):
        lines.append(join(" ", missing))
    return Reply([*lines, t("Start `botcmds run`, then type `/sess status` to your assistant.")])


async def put_in_place(context: Context) -> list[Text]:
    # `setup` has chosen the language after the settings were read.
    outcome = await _install(context, current_language())
    return [_headline(outcome), *_remarks(outcome.edit)]


async def _install(context: Context, menu_language: str) -> _Outcome:
    view = await context.openclaw.view()
    require_installable(view)
    folder = plugin_folder(view.locations)
    is_new = not folder.exists()
    receipt = Receipt.read(folder / _RECEIPT) or Receipt(
        was_allowlisted=PLUGIN_ID in items(view.data, *ALLOW),
        made_extensions_folder=not folder.parent.exists(),
    )
    edit = plan_edit(view, lambda draft: add_bridge(draft, receipt))
    try:
        # The files come first: OpenClaw looks for them as soon as the config changes.
        is_refreshed = _copy(plugin_files(context.commands, menu_language), folder)
        _copy({_RECEIPT: receipt.dumps()}, folder)
        if edit.contents:
            write_edit(edit, context.settings.home)
    except Problem:
        if is_new:
            with suppress(Problem):
                _delete(view, receipt)
        raise
    return _Outcome(edit, is_new, is_refreshed)


async def uninstall(context: Context) -> Reply:
    view = await context.openclaw.view()
    folder = plugin_folder(view.locations)
    if not folder.exists() and dig(view.data, *ENABLED) is None:
        return Reply([t("The bridge is not installed.")])
    receipt = Receipt.read(folder / _RECEIPT) or Receipt({".".join(ENABLED): list(ENTRY)})
    edit = plan_edit(view, lambda draft: remove_bridge(draft, receipt))
    if edit.contents:
        write_edit(edit, context.settings.home)
    _delete(view, receipt)
    return Reply([t("The bridge is removed."), _how_it_applies(edit)])


def require_installable(view: View) -> None:
    state = view.locations.state
    if not view.config.sources or not state.is_dir():
        raise Problem(t("OpenClaw is not set up yet."), t("Run `openclaw onboard` first."))
    if banned := ban(view):
        raise Problem(*banned)
    if sys.platform != "win32" and state.stat().st_uid != os.geteuid():
        raise Problem(
            t("`{path}` belongs to another user, whose OpenClaw could not read the plugin.", path=state),
            t("Run botcmds as the user who runs OpenClaw."),
        )


def _copy(files: dict[str, bytes], folder: Path) -> bool:
    """Whether anything had to be written."""
    try:
        stale = [name for name in files if not _holds(folder / name, files[name])]
        for name in stale:
            write_private(folder / name, files[name])
    except OSError as error:
        raise Problem(t("I cannot write to `{path}`: {reason}", path=folder, reason=error.strerror)) from None
    return bool(stale)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _delete(view: View, receipt: Receipt) -> None:
    folder = plugin_folder(view.locations)
    try:
        if folder.exists():
            shutil.rmtree(folder)
        endpoint_file(view.locations).unlink(missing_ok=True)
        notes_file(view.locations).unlink(missing_ok=True)
    except OSError as error:
        raise Problem(t("I cannot delete `{path}`: {reason}", path=folder, reason=error.strerror)) from None
    if receipt.made_extensions_folder:
        with suppress(OSError):  # It holds other plugins by now.
            folder.parent.rmdir()


def _headline(outcome: _Outcome) -> Text:
    if outcome.is_new:
        return t("The bridge is installed.")
    if outcome.is_refreshed or outcome.edit.contents:
        return t("The bridge is updated.")
    return t("The bridge is already installed and up to date.")


def _remarks(edit: Edit) -> list[Text]:
    added = [] if is_allowed(edit.before) else [t("I added `botcmds` to `plugins.allow`.")]
    return [*added, *release_limits(edit.after)]


def _how_it_applies(edit: Edit) -> Text:
    view = edit.after
    is_watching = dig(view.data, "gateway", "reload", "mode") != "off"
    if edit.contents and is_watching and view.version and view.traits.plugins_hot_load:
        return t("A running gateway takes this up by itself within seconds.")
    return _restart()


def _restart() -> Text:
    return t("If the gateway is running, restart it: `openclaw gateway restart`")
