"""What OpenClaw leaves behind when it forgets, beyond what the next prompt is built from."""
