"""The predicates that state a decision model, and those that are computed from it."""

from ...kb.terms import InternalName, Key, Struct, Term

UTILITY = ("utility", 4)  # Model, Action, State, U
ATTRIBUTE_UTILITY = ("attribute_utility", 5)  # Model, Action, State, Attribute, V
WEIGHT = ("attribute_weight", 3)  # Model, Attribute, W
PROBABILITY = ("probability", 3)  # Model, State, P
LIKELIHOOD = ("likelihood", 4)  # Model, Finding, State, P
CONDITIONAL = ("conditional", 4)  # Model, Variable = Value, [Parent = Value, ...], P
STATE_VARIABLE = ("state_variable", 2)  # Model, Variable
TEST_COST = ("test_cost", 3)  # Model, Finding, C

NETWORK_TABLES = (CONDITIONAL, STATE_VARIABLE)
# All that categories and best actions rest on.
MODEL_TABLES = (UTILITY, ATTRIBUTE_UTILITY, WEIGHT, PROBABILITY, LIKELIHOOD, *NETWORK_TABLES)

# The computed ones, with how many leading arguments each can look up by. The hidden ones are an abstraction's tables.
RELATIONS: dict[Key, int] = {
    ("category", 3): 3,
    ("same_category", 3): 3,
    ("category_span", 3): 2,
    ("joins_at", 4): 3,
    ("best_action", 2): 1,
    ("expected_utility", 3): 2,
    ("cell_utility", 4): 3,
    ("category_action", 3): 2,
    ("state_lead", 5): 4,
    ("finding_lead", 5): 4,
    (InternalName("likelihood"), 4): 3,
    (InternalName("utility"), 4): 3,
    (InternalName("probability"), 3): 2,
}
# The others are of abstractions only.
OF_ANY_MODEL = ("best_action", "expected_utility", "cell_utility", "state_lead", "finding_lead")

LARGEST_NUMBER = 1e100  # squares and sums of such numbers still fit a double


def equation(term: Term) -> tuple[Term, Term] | None:
    """The two sides of a term such as `Variable = Value`, or None if it has another form."""
    return (term.args[0], term.args[1]) if type(term) is Struct and term.name == "=" and len(term.args) == 2 else None
