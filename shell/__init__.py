"""How it is asked and shown."""
