// The pins for a turn while botcmds is stopped or slow, from the copy that it writes at every change.

import { readFileSync } from "node:fs";

const KIND = /^(?:(?:group|channel|chat|room|conversation):)*/;

function placesOf(message) {
  if (!message) return [""];
  const { channel, isGroup, senderId, conversationId = "" } = message;
  if (isGroup === false) return [`${channel}:${senderId}`.toLowerCase()];
  const room = `${channel}:${conversationId.replace(`${channel}:`, "").replace(KIND, "")}`.toLowerCase();
  return [room, room.replace(/:topic:.*/, "")];
}

/** A thread with no pins of its own has no entry, and gets its group's. */
export function publishedNotes(file, sessionKey, message) {
  let notes;
  try {
    notes = JSON.parse(readFileSync(file, "utf8"));
  } catch {
    return undefined;
  }
  const keys = [/$/, /:sender:.*/, /:(?:topic|direct-topic|thread|sender):.*/].map((end) => sessionKey.replace(end, ""));
  const names = keys.flatMap((key) => ["*", ...placesOf(message)].map((place) => `${key} ${place}`));
  const expired = Object.keys(notes).filter((name) => Number(name.match(/^until (\d+) /)?.[1]) <= Date.now());
  const text = names.map((name) => notes[name]).find(Boolean);
  return expired.reduce((left, name) => left?.replace(notes[name], ""), text);
}
