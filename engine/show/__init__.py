"""`show`: what a knowledge base holds."""
