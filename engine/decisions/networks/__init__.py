"""Belief networks, with exact inference.

`facts` reads and checks a `network`. That answers by variable `elimination`, in an order that `ordering` finds.
"""
