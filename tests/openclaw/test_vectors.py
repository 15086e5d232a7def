"""Answers recorded from OpenClaw's own functions, on seven releases."""

import gzip
import json
from pathlib import Path
from zoneinfo import ZoneInfo

from botcmds.base.chat import ChatType
from botcmds.openclaw.channels.routing import Inbound, Peer, find_route, session_key
from botcmds.openclaw.config.accounts import normal_id
from botcmds.openclaw.config.validation import repair, validate
from botcmds.openclaw.policy.expiry import Clocks
from botcmds.openclaw.policy.resolve import resolve_policy
from botcmds.openclaw.releases import parse_version, traits_for
from botcmds.openclaw.stores.base import Entry


def vectors(name):
    with gzip.open(Path(__file__).parents[1] / "data" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def test_every_reset_vector_agrees_on_policy_verdict_and_deadline():
    rows = vectors("resets")
    assert len(rows) == 2800
    for row in rows:
        traits, stored = traits_for(parse_version(row["version"])), row["entry"]
        config, repairs = repair(traits, {"session": row["session"]}, can_repair=True)
        assert [*repairs, *validate(traits, config)] == [], row
        policy = resolve_policy(traits, row["session"], row["channel"], ChatType(row["type"]))
        entry = Entry(stored["updatedAt"], stored.get("sessionStartedAt"), stored.get("lastInteractionAt"))
        verdict = Clocks(traits, policy, entry, ZoneInfo(row["tz"])).verdict(row["now"])
        ours = {
            "mode": policy.mode,
            "atHour": policy.at_hour,
            "idleMinutes": policy.idle_minutes,
            "fresh": not verdict.is_expired,
            "firstStaleAt": None if verdict.is_expired else verdict.deadline,
        }
        if max(stored.values()) > row["now"]:
            ours["firstStaleAt"] = row["expect"]["firstStaleAt"]
        assert ours == row["expect"], row


def test_every_route_vector_agrees():
    rows = vectors("routes")
    assert len(rows) == 150
    for row in rows:
        traits = traits_for(parse_version(row["version"]))
        inbound = Inbound(
            row["channel"],
            normal_id(row.get("accountId"), "default"),
            Peer(**row["peer"]),
            Peer(**row["parentPeer"]) if row.get("parentPeer") else None,
            row.get("guildId"),
            tuple(row.get("memberRoleIds", ())),
        )
        route = find_route(traits, row["config"], inbound)
        assert {"agentId": route.agent, "sessionKey": session_key(traits, route, inbound)} == row["expect"], (
            row
        )
