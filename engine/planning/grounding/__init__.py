"""Operators as ground actions over numbered facts.

`reachability` asks the rule engine for every fact and step that might come about. `conditions` turns goals into
conjunctions of `facts`, and `actions` puts the two together.
"""
