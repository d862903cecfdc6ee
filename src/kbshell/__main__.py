"""`python -m kbshell`."""

from .shell.cli import main

main()
