"""Reading and writing `.kb` text."""
