"""How a typed line becomes a reply. It names no feature and no platform."""
