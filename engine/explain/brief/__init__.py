"""`brief: true`: the reasons that would go in a letter, and a digest of the rules and facts behind them.

A service gives these with every answer, so there is no search for a shallowest proof, a nearest miss or a repair. Each
rule is put in order once (`probes.py`), the rules are walked for one case (`walk.py`), and the `Ground` that results
(`grounds.py`) is put into words (`reasons.py`) and hashed (`digest.py`).
"""
