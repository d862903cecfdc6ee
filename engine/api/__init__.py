"""The Python API. Each feature adds its own methods to `KnowledgeBase`, from its `api.py`."""
