"""Why a goal is false."""
