"""Calling the gateway."""
