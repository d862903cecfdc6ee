"""Pictures of results: `trees` beside their utilities, the `choices` made by decision, and `sweeps`.

Each function draws on a sheet that it is given, so matplotlib is imported only when something is drawn.
"""
