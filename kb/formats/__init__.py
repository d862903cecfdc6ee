"""Files, in and out.

`sources` finds a file and checks its options. `delimited`, `jsonl`, `sqlite` and `frames` each read a kind of table
into a `Sheet`, with the help of `bulk` when it is long. `export` writes answers, and `saved` a whole store.
"""
