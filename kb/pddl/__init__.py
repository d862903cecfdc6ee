"""PDDL domains, problems and plan files."""
