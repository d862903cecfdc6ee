"""`show`: what a knowledge base holds, as a whole, by kind, or under one name."""

from collections.abc import Callable, Sequence
from typing import Any

from ...kb.clauses import Clause, Statement
from ...kb.declarations import is_counted, is_signature
from ...kb.errors import KBError, Source, did_you_mean
from ...kb.syntax.writer import write, write_clause, write_key, write_statement, write_text
from ...kb.terms import Key, Term, indicated_key, is_internal, key_of
from ..core.base import Base
from ..core.statements import STATEMENT_GROUPS
from ..files.session import session
from ..files.tables import column_names
from ..report.listing import Listing
from ..report.model import Block, Node, Table, and_more, counted, heading
from ..report.result import Result
from .catalog import (
    KINDS,
    builtins,
    by_name,
    computed_predicates,
    contents,
    first_facts,
    names,
    predicates,
    size_of,
    summary,
)
from .dependencies import calls, dependencies

_SHOWN = 20  # of a predicate's facts, and of its users: about a screenful


def show(base: Base, subject: Term | None = None, of: Term | None = None, source: Source | None = None) -> Result:
    """An overview, or a topic or name in full. `of` narrows the dependencies to those of one predicate."""
    with base:
        if of is not None:
            if subject != "dependencies":
                raise KBError("`of:` goes with `show dependencies`", source)
            if not (roots := _keys_named(base, of)):
                raise _unknown(base, of, source)
            return dependencies(base, roots)
        if subject is None:
            return _overview(base)
        if isinstance(subject, str):
            for word in ("concept", "abstract"):
                if subject in by_name(base, word) and (story := _story(base, word, subject)) is not None:
                    return story
            if subject in TOPICS:
                return TOPICS[subject](base)
        if (listing := _named(base, subject)) is not None:
            return listing
        if isinstance(subject, str) and (model := _story(base, "abstract", subject)) is not None:
            return model
        raise _unknown(base, subject, source)


def _story(base: Base, word: str, name: str) -> Result | None:
    describe = next(group.show for group in STATEMENT_GROUPS if word in group.keys)
    return describe(base, name) if describe else None


def _overview(base: Base) -> Listing:
    files = session(base).files
    listed = _predicates(base)
    blocks: list[Block] = [Node(summary(base), ", ".join(files), "heading")]
    blocks += listed.blocks if listed.fields["predicates"] else ()
    fields = {"files": files, "counts": {f"{noun}s": count for noun, count in contents(base).items()}} | listed.fields
    for topic in ("operators", "concepts", "abstractions"):
        fields[topic] = list(by_name(base, KINDS[topic]))
        if fields[topic]:
            blocks.append(Node(f"{topic}: {', '.join(map(write_text, fields[topic]))}"))
    return Listing(blocks, fields)


def _predicates(base: Base) -> Listing:
    records = [_record(base, key) for key in predicates(base)]
    rows = [
        [name, f"{facts:,}" if facts else "", f"{rules:,}" if rules else "", ", ".join(columns or ())]
        for name, facts, rules, columns in map(dict.values, records)
    ]
    header = ["predicate", "facts", "rules", "columns"][: 4 if any(each["columns"] for each in records) else 3]
    table = Table(header, [row[: len(header)] for row in rows])
    return Listing([table if rows else Node("there are no predicates", style="dim")], {"predicates": records})


def _record(base: Base, key: Key) -> dict[str, Any]:
    return {
        "predicate": write_key(key),
        "facts": len(base.store.relations.get(key, ())),
        "rules": len(base.store.rules(key)),
        "columns": column_names(base, key),
    }


def _written(items: Sequence[Clause | Statement]) -> tuple[list[Node], list[dict[str, Any]]]:
    """Clauses or statements as they would stand in a file, each with its source; and the same for JSON."""
    nodes, records = [], []
    for item in items:
        text = write_clause(item) if isinstance(item, Clause) else write_statement(item)
        first, *rest = text.split("\n")
        nodes += [Node(first, str(item.source or "")), *map(Node, rest)]
        records.append({"text": text, "source": item.source and str(item.source)})
    return nodes, records


def _listing(topic: str, items: Sequence[Clause | Statement]) -> Listing:
    nodes, records = _written(items)
    return Listing([*nodes] or [Node(f"there are no {topic}", style="dim")], {topic: records})


def _statements(topic: str) -> Callable[[Base], Listing]:
    return lambda base: _listing(topic, base.store.statements(KINDS[topic]))


def _concepts(base: Base) -> Listing:
    """The concepts by name and purpose alone, since a concept's statement holds all of its stages."""
    records = [
        {"name": name, "goal": write(each.sections.get("goal", "true")), "source": str(each.source or "")}
        for name, each in by_name(base, "concept").items()
    ]
    table = Table(["concept", "goal", "source"], [list(record.values()) for record in records])
    return Listing([table if records else Node("there are no concepts", style="dim")], {"concepts": records})


def _rules(base: Base) -> Listing:
    return _listing("rules", [rule for rule in base.store.all_rules() if rule.owner is None])


def _watches(base: Base) -> Listing:
    nodes: list[Block] = [Node(write(watch.goal), counted(len(watch), "answer")) for watch in base.watches]
    goals = [write(watch.goal) for watch in base.watches]
    return Listing(nodes or [Node("nothing is being watched", style="dim")], {"watches": goals})


def _builtins(base: Base) -> Listing:
    groups: dict[str, list[str]] = {}
    for name, arity in sorted([*builtins(), *computed_predicates(base)]):
        groups.setdefault(name[0] if name[0].isalpha() else "", []).append(f"{name}/{arity}")
    blocks: list[Block] = [Node("  ".join(group)) for group in groups.values()]
    return Listing(blocks, {"builtins": [each for group in groups.values() for each in group]})


TOPICS: dict[str, Callable[[Base], Listing]] = {
    "predicates": _predicates,
    "rules": _rules,
    **{topic: _statements(topic) for topic in KINDS},
    "concepts": _concepts,
    "dependencies": dependencies,
    "watches": _watches,
    "builtins": _builtins,
}


def _is_named(key: Key, subject: Term) -> bool:
    """Whether the subject names a predicate: as `name`, as `name/arity`, or by a goal that calls it."""
    return key[0] == subject or key == (indicated_key(subject) or key_of(subject))


def _keys_named(base: Base, subject: Term) -> list[Key]:
    known = dict.fromkeys([*predicates(base), *computed_predicates(base), *builtins()])
    return [key for key in known if _is_named(key, subject)]


def _named(base: Base, subject: Term) -> Listing | None:
    operators = [each for each in base.store.statements("operator") if _is_named(key_of(each.subject or ""), subject)]
    keys = _keys_named(base, subject)
    if not keys and not operators:
        return None
    nodes, records = _written(operators)
    graph = calls(base)
    described = [_predicate(base, key, [user for user in graph if key in graph[user]]) for key in keys]
    blocks: list[Block] = [*nodes, *(node for node, _ in described)]
    return Listing(blocks, {"operators": records, "predicates": [record for _, record in described]})


def _predicate(base: Base, key: Key, users: list[Key]) -> tuple[Node, dict[str, Any]]:
    record, kind = _record(base, key), base.kind_of(key)
    facts = [Clause(fact, source=base.store.source_of(fact)) for fact in first_facts(base, key, _SHOWN)]
    lines, clauses = _written([*_as_written(base.rules_of(key)), *facts])
    declared, declarations = _written([each for each in base.store.declarations(key) if is_counted(each)])
    lines += and_more(record["facts"] - len(facts), "fact")
    if record["columns"] and not any(map(is_signature, base.store.declarations(key))):
        declared.append(Node(f"columns: {', '.join(record['columns'])}", style="dim"))
    lines[:0] = declared
    if users:
        rest = f" and {len(users) - _SHOWN:,} more" if len(users) > _SHOWN else ""
        lines.append(Node(f"used by {', '.join(map(write_key, users[:_SHOWN]))}{rest}", style="dim"))
    node = heading(write_key(key), lines, size_of(base, key) if kind == "user" else kind)
    record |= {"declarations": declarations} if declarations else {}
    return node, record | {"kind": kind, "clauses": clauses, "used_by": list(map(write_key, users))}


def _as_written(rules: list[Clause]) -> list[Clause | Statement]:
    """The rules, with a statement in the place of any that it made for its own use, which a reader never wrote."""
    items = [rule.owner if rule.owner and any(map(is_internal, rule.goal.called_keys())) else rule for rule in rules]
    return list(dict.fromkeys(items))


def _unknown(base: Base, subject: Term, source: Source | None) -> KBError:
    key = indicated_key(subject) or key_of(subject)
    advice = did_you_mean(key[0], [*TOPICS, *names(base), *(name for name, _ in predicates(base))])
    if others := _keys_named(base, key[0]):
        advice = f"; there is {' and '.join(f'`{write_key(other)}`' for other in others)}"
    advice = advice or f"; `show` takes a name, or one of {', '.join(TOPICS)}"
    return KBError(f"nothing is called `{write(subject)}`{advice}", source)
