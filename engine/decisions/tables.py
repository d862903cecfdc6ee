"""The predicates that state a decision model."""

UTILITY = ("utility", 4)  # Model, Action, State, U
ATTRIBUTE_UTILITY = ("attribute_utility", 5)  # Model, Action, State, Attribute, V
WEIGHT = ("attribute_weight", 3)  # Model, Attribute, W
PROBABILITY = ("probability", 3)  # Model, State, P
LIKELIHOOD = ("likelihood", 4)  # Model, Finding, State, P

MODEL_TABLES = (UTILITY, ATTRIBUTE_UTILITY, WEIGHT, PROBABILITY)  # all that categories and best actions rest on
