"""The rules by which OpenClaw resets, limits and queues a conversation."""
