"""The table of statements. A file's clauses are added first, and then its statements, in this order."""

from ...kb.formats.catalog import LOAD_OPTIONS
from ..core.snapshot import Snapshot
from ..core.statements import StatementGroup, define_statements
from ..files import loading, relations
from . import features

# Each lambda puts off importing its feature.
Snapshot.proof_lines = lambda snapshot, facts: features.proof_lines(snapshot, facts)
define_statements(
    StatementGroup(
        {"load": " ".join(LOAD_OPTIONS)},
        lambda base, statements: None,  # each is carried out as it is read
    ),
    StatementGroup({"relation": "key fixed repeats columns keep"}, relations.declare),
    StatementGroup({"never": ""}, loading.declare_nevers),
    StatementGroup(
        {
            "operator": "pre add del set cost ignored_cost",
            "goal": "",
            "pddl": "types objects predicates functions actions",
        },
        lambda base, statements: features.declare_operators(base, statements),
    ),
    StatementGroup({"say": "as cite"}, lambda base, statements: features.declare_wordings(base, statements)),
    StatementGroup({"test": "assuming expect"}, loading.declare_tests),
    StatementGroup(
        {"abstract": "name by over tolerance distance groups loss cost metric linkage states actions given evidence"},
        lambda base, statements: features.declare_abstractions(base, statements),
        lambda base, name: features.show_abstraction(base, name),
    ),
    StatementGroup(
        {
            "operational": "",
            "formulate": "name target example plan lasting roles",
            "concept": "goal target lasting kind places example plan objects "
            "regressed functional context structural assumptions unsupported theory",
        },
        lambda base, statements: features.declare_concepts(base, statements),
        lambda base, name: features.show_concept(base, name),
    ),
)
