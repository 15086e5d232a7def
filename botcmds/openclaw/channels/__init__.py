"""What differs by channel: session keys, admission and owners."""
