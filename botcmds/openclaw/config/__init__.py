"""Reading, checking and editing OpenClaw's config."""
