"""The backward chainer, which works out only what a call needs.

The `chainer` makes a routine of each procedure. `routines` picks the cheapest way that the shape of its `recursion`
allows, and `tabling` is the way that always works. The `interpreter` runs what holds variables.
"""
