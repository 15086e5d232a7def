"""OpenClaw's stores of conversations, read-only."""
