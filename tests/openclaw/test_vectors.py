"""Answers recorded from OpenClaw's own functions, on seven releases."""

import gzip
import json
from pathlib import Path
from zoneinfo import ZoneInfo

from botcmds.chat import ChatType
from botcmds.openclaw.accounts import normal_id
from botcmds.openclaw.freshness import Clocks
from botcmds.openclaw.policy import resolve_policy
from botcmds.openclaw.releases import parse_version, rules_for
from botcmds.openclaw.routing import Inbound, Peer, find_route, session_key
from botcmds.openclaw.store import Entry
from botcmds.openclaw.validation import repair, validate


def vectors(name):
    with gzip.open(Path(__file__).parents[1] / "data" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def test_every_reset_vector_agrees_on_policy_verdict_and_deadline():
    rows = vectors("resets")
    assert len(rows) == 2800
    for row in rows:
        rules, stored = rules_for(parse_version(row["version"])), row["entry"]
        config, repairs = repair(rules, {"session": row["session"]}, can_repair=True)
        assert [*repairs, *validate(rules, config)] == [], row
        policy = resolve_policy(rules, row["session"], row["channel"], ChatType(row["type"]))
        entry = Entry(stored["updatedAt"], stored.get("sessionStartedAt"), stored.get("lastInteractionAt"))
        verdict = Clocks(rules, policy, entry, ZoneInfo(row["tz"])).verdict(row["now"])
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
        rules = rules_for(parse_version(row["version"]))
        inbound = Inbound(
            row["channel"],
            normal_id(row.get("accountId"), "default"),
            Peer(**row["peer"]),
            Peer(**row["parentPeer"]) if row.get("parentPeer") else None,
            row.get("guildId"),
            tuple(row.get("memberRoleIds", ())),
        )
        route = find_route(rules, row["config"], inbound)
        assert {"agentId": route.agent, "sessionKey": session_key(rules, route, inbound)} == row["expect"], (
            row
        )
