"""Results on a terminal and in files."""
