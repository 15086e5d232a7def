"""Whom an app can serve and whom it can look up, for `botcmds doctor`."""

from botcmds.base.i18n import t
from botcmds.base.text import plain
from botcmds.core.platforms import Check, PlatformError

from .client import MISSING_SCOPE, Client, Refusal, lark

OWN_DETAILS_SCOPE = "application:application:self_manage"
CONTACT_SCOPE = "contact:contact.base:readonly"


async def check_availability(client: Client) -> Check:
    """A new app is available to its creator alone, and nobody else can write to it."""
    apps, app_id = client.sdk.application.v6, client.bot.app_id
    try:
        request = lark.application.v6.GetApplicationRequest.builder().app_id(app_id).lang("en_us")
        version = (await client.call(apps.application.aget, request)).data.app.online_version_id
        if not version:
            return Check(
                False,
                t("The Feishu app has no published version."),
                t("Publish one in the developer console."),
            )
        request = lark.application.v6.GetApplicationAppVersionRequest.builder()
        request.app_id(app_id).version_id(version).lang("en_us")
        remark = (await client.call(apps.application_app_version.aget, request)).data.app_version.remark
    except PlatformError as error:
        return Check(False, plain(error))
    visibility = remark and remark.visibility
    if visibility and visibility.is_all:
        return Check(True, t("The Feishu app is available to everyone in the organisation."))
    if not (listed := visibility and visibility.visible_list):
        return Check(True, t("Feishu does not say who is in the app's availability range."))
    text = t(
        "Only those in the Feishu app's availability range can use it. "
        "People: {people}; departments and groups: {units}.",
        people=len(listed.open_ids or []),
        units=len([*(listed.department_ids or []), *(listed.group_ids or [])]),
    )
    if listed.open_ids or listed.department_ids or listed.group_ids:
        return Check(True, text)
    return Check(False, text, t("Add its users to that range in the developer console and publish the app."))


async def check_contacts(client: Client) -> Check:
    """The assistant's app recognises a companion's users by looking them up."""
    try:
        request = lark.contact.v3.ListScopeRequest.builder()
        listed = (await client.call(client.sdk.contact.v3.scope.alist, request)).data
    except PlatformError as error:
        if not (isinstance(error, Refusal) and error.code == MISSING_SCOPE):
            return Check(False, plain(error))
        fix = t("Add `{scope}` in the developer console and publish the app.", scope=CONTACT_SCOPE)
    else:
        if listed and (listed.user_ids or listed.department_ids or listed.group_ids):
            return Check(
                True, t("The app can recognise the companion's users who are in its contacts range.")
            )
        fix = t("Add them to its contacts range in the developer console and publish the app.")
    return Check(False, t("The app cannot recognise the companion's users."), fix)
