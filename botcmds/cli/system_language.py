"""The language of the person at the terminal."""

import locale
import sys
from collections.abc import Mapping

from botcmds.base.i18n import language_of


def system_language(env: Mapping[str, str]) -> str:
    chosen = next(filter(None, map(env.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    if sys.platform == "win32" and not chosen:
        import ctypes

        chosen = locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    # As in gettext, this list comes first unless the locale is C.
    is_plain = chosen.partition(".")[0] in ("", "C", "POSIX")
    preferred = [] if is_plain else env.get("LANGUAGE", "").split(":")
    return next(filter(None, map(language_of, [*preferred, chosen])), "en")
