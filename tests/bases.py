"""Making a knowledge base for a test."""

import kbshell


def holding(text=""):
    kb = kbshell.KnowledgeBase()
    kb.add(text)
    return kb
