"""Why, why not, what if, and `check`. Each command has its module.

`prover/` finds a `Proof`, `failures/` finds why there is none, and `repairs/` what would give one. All three go through
the rules as they were written (`rulebook.py`), and leave the answering to the rule engine (`asking.py`).
"""
