"""The operator table, which the parser and the writer share."""

_INFIX = {
    (1200, "xfx"): ":- -->",
    (1100, "xfy"): ";",
    (1050, "xfy"): "-> *->",
    (1000, "xfy"): ",",
    (700, "xfx"): r"= \= == \== @< @> @=< @>= =.. is =:= =\= < > =< >=",
    (500, "yfx"): r"+ - /\ \/ xor",
    (400, "yfx"): "* / // mod rem div << >>",
    (200, "xfy"): "** ^ :",
}

# name: its priority, and the highest that its left and right operands may have
INFIX = {
    name: (priority, priority - (kind[0] == "x"), priority - (kind[2] == "x"))
    for (priority, kind), names in _INFIX.items()
    for name in names.split()
}

# name: its priority, which its operand may also have
PREFIX = {"not": 900, "-": 200, "+": 200, "\\": 200}

# Other spellings, replaced as they are read.
ALIASES = {"←": ":-", "\\+": "not", "<=": "=<", "!=": "\\="}
