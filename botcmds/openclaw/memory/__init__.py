"""The workspace's memory files, and when OpenClaw loads them."""
