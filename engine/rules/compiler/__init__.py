"""Plans as generated Python, which runs on ground values a row at a time."""
