"""Reads training data, and runs an engine on it."""
