"""Finding the turn at which the assistant forgets, and the layer to blame."""
