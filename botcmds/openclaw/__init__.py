"""Everything that botcmds knows about OpenClaw."""
