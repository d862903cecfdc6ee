"""The few actions that lose the least when each state gets the best of them. It knows nothing of facts or names.

This is facility location: actions are the sites, states the customers, and `regrets` the distances. Local search there
gives a good choice, and a `relaxation` proves how much any choice must lose. A `search`, or failing that an integer
`programme`, closes the gap between the two where that is quick. `choosing` puts them together. None reads the clock.
"""
