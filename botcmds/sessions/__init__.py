"""What the features share about a conversation: its forecast, its resets and its chat."""
