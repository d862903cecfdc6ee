"""The command line and the interactive prompt, over one table of commands."""
