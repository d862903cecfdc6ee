"""Utility-based abstraction (TUBA: Horvitz and Klein 1993), and decisions with it. Equation numbers are the paper's.

From facts to categories:

    predicates    those that state a model, and those computed from it
    reading       a model's facts and rules, checked and laid out as a `model`
    networks/     belief networks and exact inference, which with `likelihood/4` give a model's `findings`
    beliefs       the probabilities of the states after evidence
    statements    `abstract` statements, checked and stored
    clustering/   points in utility space, joined into a tree or into the fewest groups
    selection/    the actions worth keeping, for categories by decision
    abstraction   either of those as categories, which make a smaller model; `losses` says where to cut a tree
    catalog       each model and abstraction of a base, made on demand and kept while it stands
    derived/      categories and decisions as facts for rules, with their `why`, `whynot` and repairs

The commands are `show` (with `abstract`, and its `dendrogram`), `decide`, `investigate` and `sweep` (with its `turning`
points), and `pictures/` draws their results. `arrays`, `decimals`, `probabilities` and `wording` serve all of these.
"""
