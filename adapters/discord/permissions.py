"""Who counts as an admin of a channel."""

from collections.abc import Iterable, Mapping
from typing import Any

from discord import Permissions


def manages(permissions: Permissions) -> bool:
    return permissions.administrator or permissions.manage_guild or permissions.manage_channels


def permissions_in(
    guild: Mapping[str, Any], channel: Mapping[str, Any], user: str, role_ids: Iterable[str]
) -> Permissions:
    """What an interaction would carry. discord.py works this out only from a gateway's cache."""
    everyone, roles = guild["id"], set(role_ids)
    granted = Permissions.none()
    for role in guild["roles"]:
        if role["id"] == everyone or role["id"] in roles:
            granted.value |= int(role["permissions"])
    if granted.administrator or user == guild["owner_id"]:
        return Permissions.all()
    for tier in ({everyone}, roles, {user}):
        allow = deny = 0
        for overwrite in channel.get("permission_overwrites", []):
            if overwrite["id"] in tier:
                allow |= int(overwrite["allow"])
                deny |= int(overwrite["deny"])
        granted.handle_overwrite(allow, deny)
    return granted
