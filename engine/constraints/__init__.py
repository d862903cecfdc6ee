"""Arithmetic conditions: simplification, feasibility and projection."""
