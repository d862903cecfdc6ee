"""Why, why not and what if."""
