"""A knowledge base that explains itself."""
