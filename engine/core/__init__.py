"""What every feature builds on: asking a knowledge base, and changing it. It knows no feature."""
