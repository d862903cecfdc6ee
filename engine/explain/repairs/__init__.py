"""Changes to the facts that would make a goal true: guessed by abduction, and then tried."""
