"""Plans: grounding, search and validation."""
