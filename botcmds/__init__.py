"""Chat commands that explain, and fix, why an OpenClaw assistant forgot you."""
