"""Files, in and out.

`catalog` is the table of formats and their options, and `sources` finds a file by it. `delimited`, `jsonl`, `sqlite`
and `frames` each read a kind of table into a `Sheet`, with the help of `bulk` when it is long. `export` writes
answers, and `saved` a whole store.
"""
