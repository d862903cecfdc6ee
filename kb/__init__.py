"""What is known: terms, syntax, clauses, the fact store and file formats."""
