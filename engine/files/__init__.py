"""A base and its files: loading, reloading, saving, and recovery after a crash."""
