"""Whether `botcmds run`, and each of its listeners and jobs, is at work."""

from botcmds.app import App
from botcmds.base.i18n import t
from botcmds.cli.redaction import redacted
from botcmds.core.platforms import Check
from botcmds.core.service_lock import Trouble, is_alive, is_running, troubles


def service_checks(app: App) -> list[Check]:
    home = app.settings.home
    if not is_running(home):
        fix = t("Run `botcmds setup` to start it as a service, or `botcmds run` in a terminal.")
        return [Check(False, t("`botcmds run` is not running"), fix)]
    if not is_alive(home):
        return [
            Check(False, t("`botcmds run` is hung"), t("Restart it. `botcmds setup` restarts the service."))
        ]
    return [_of_trouble(app, each) for each in troubles(home)] or [Check(True, t("`botcmds run` is running"))]


def _of_trouble(app: App, trouble: Trouble) -> Check:
    reason = redacted(app, trouble.reason)
    if trouble.is_stopped:
        text = t("`{job}` has stopped: {reason}", job=trouble.job, reason=reason)
        return Check(
            False, text, t("Put that right, then restart botcmds. `botcmds setup` restarts the service.")
        )
    text = t("`{job}` failed: {reason}", job=trouble.job, reason=reason)
    return Check(
        not trouble.is_lasting, text, t("botcmds keeps trying. If this stays, put that cause right.")
    )
