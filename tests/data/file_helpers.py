"""What the tests of loading, saving and recovery share."""

from pathlib import Path


def write(file, text):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(text, encoding="utf-8")
    return file


def values(kb, goal="p(X)"):
    return [answer["X"] for answer in kb.ask(goal)]


def contents(kb):
    store = kb.base.store
    facts = {(key, row) for key, relation in store.relations.items() for row in relation.scan()}
    statements = {each.identity for each in store.statements() if each.word != "relation" or each.sections}
    return facts, {rule.identity for rule in store.all_rules()}, statements
