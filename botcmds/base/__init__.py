"""Text, replies, time and files: what knows nothing of OpenClaw or of commands."""
