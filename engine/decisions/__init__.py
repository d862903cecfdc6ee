"""Utility-based abstraction, and decisions with it."""
