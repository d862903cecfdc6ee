"""What follows from what is known. Returns typed values and never prints."""
