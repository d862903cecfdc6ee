"""The standard Prolog predicates that are not here, and what to write instead. A user's own definition still counts."""

from collections.abc import Mapping
from functools import cache

from ....kb.clauses import Anonymous
from ....kb.goals.grammar import PHRASES
from ....kb.syntax.writer import write, write_key
from ....kb.terms import Key, Term, args_of, is_number, key_of
from .modes import as_text
from .texts import TEXT_RESULTS

_NO_ORDER = "answers never depend on the order of clauses or goals"
_WAITING = "goals wait for their inputs; leave it out"
_NO_CATCHING = "an error stops the command; guard the goal with a test, or forbid the case with `never`"
_NO_EFFECTS = "rules have no effects; use the `assert` and `retract` commands, or an operator"
_NO_OUTPUT = "rules do no input or output; make the value an argument, and ask for it"

# Each key lists names with their arities. A rule that calls one of these is refused as it loads.
_AT_LOAD = {
    "!/0": f"{_NO_ORDER}; write `(C -> T ; E)`, or add `not C` to the later clause",
    "*->/2": f"{_NO_ORDER}; write `(C, T ; not C, E)`",
    "once/1": f"{_NO_ORDER}; pick one with `aggregate_all(min(X), Goal, Least)`",
    "ignore/1": f"{_NO_ORDER}; write `(G ; not G)`",
    "var/1 nonvar/1 ground/1": _WAITING,
    "setof/3 bagof/3": "it cannot group by a goal that is not written out; use `aggregate_all` or `findall`",
    "catch/3 throw/1": _NO_CATCHING,
    "assert/1 asserta/1 assertz/1 retract/1 retractall/1 abolish/1 nb_setval/2 nb_getval/2 b_setval/2 b_getval/2 "
    "halt/0,1": _NO_EFFECTS,
    "write/1,2 writeln/1,2 writeq/1 write_canonical/1 write_term/2 print/1 print_message/2 format/1,2,3 nl/0,1 tab/1 "
    "put_char/1 get_char/1 read/1 read_term/2,3 read_line_to_string/2 open/3": _NO_OUTPUT,
}

# These are refused only when a query reaches them, since a later load may define them.
_WHEN_REACHED = {
    "freeze/2 when/2 must_be/2 is_of_type/2": _WAITING,
    "catch_with_backtrace/3 call_cleanup/2 setup_call_cleanup/3 assertion/1 type_error/2 domain_error/2 "
    "existence_error/2 instantiation_error/1 permission_error/3": _NO_CATCHING,
    "assert/2 asserta/2 assertz/2 abolish/2 recorda/2,3 recordz/2,3 recorded/2,3 erase/1 setarg/3 nb_setarg/3 "
    "nb_current/2 gensym/2 op/3 char_conversion/2 set_prolog_flag/2 consult/1 ensure_loaded/1 "
    "abolish_all_tables/0": _NO_EFFECTS,
    "writeq/2 write_canonical/2 write_term/3 writef/1,2 print/2 portray_clause/1,2 listing/0,1 tab/2 put_char/2 "
    "put_code/1,2 put_byte/1,2 get_char/2 get_code/1,2 get_byte/1,2 peek_char/1,2 peek_code/1,2 peek_byte/1,2 read/2 "
    "read_line_to_codes/2 open/4 close/1,2 flush_output/0,1 current_input/1 current_output/1 set_input/1 set_output/1 "
    "stream_property/2 set_stream_position/2 at_end_of_stream/0,1 with_output_to/2 exists_file/1": _NO_OUTPUT,
    "random/1,3 random_between/3 random_member/2 random_permutation/2 random_select/3 get_time/1 "
    "statistics/2": "answers depend only on the facts; state the value as a fact",
    "clause/2 current_predicate/1,2 predicate_property/2 current_op/3 current_char_conversion/2 "
    "current_prolog_flag/2": "rules cannot look at the program; keep what they need as facts, such as `rule(H, B)`",
    "copy_term/2,3 duplicate_term/2 term_variables/2,3 numbervars/1,3 subsumes_term/2 subsumes_chk/2 unifiable/3 "
    "acyclic_term/1 cyclic_term/1 term_hash/2": "answers never depend on whether a variable is bound "
    "yet; compare with `=` or `==`, or stand for a variable with a term such as `v(1)`",
    "repeat/0 call_nth/2 findnsols/4,5 order_by/2 distinct/1,2 call_with_depth_limit/3 "
    "call_with_time_limit/2": f"{_NO_ORDER}, and each comes once; ask with `limit:`, or sort a `findall`",
    "aggregate/3,4 aggregate_all/4 group_by/4 ^/2": "variables are grouped by binding them outside the aggregate; "
    "write `aggregate_all(Form, Goal, Result)`",
    "findall/4": "`findall(T, Goal, Found), append(Found, Tail, List)` does the same",
    "foreach/2": "`forall(C, G)` does the same",
    "tnot/1": "`not` does the same",
    "apply/2": "`call(G, A, B, ...)` takes the arguments themselves",
    ":/2": "there are no modules; leave out the module's name",
    ">>/2,3,4,5,6": "a lambda must be written out, with a list of its parameters; or pass the name of a rule",
    "predsort/3 max_member/3 min_member/3 map_list_to_pairs/3": "terms have one order; make pairs `Key-Item` with "
    "`maplist`, and use `keysort`, `sort/4` or `max_member/2`",
    "convlist/3 partition/5,6 scanl/4,5,6 foldl/7 maplist/6,7 mapargs/3 mapsubterms/3 sub_term/2 subseq/3 prefix/2 "
    "selectchk/4 numlist/2 delete_nth0/3 delete_nth1/3 ord_union/4 ord_intersection/2,4 ord_intersect/2,3 "
    "ord_selectchk/3": "the library lacks it; write it as a rule, with those that `show builtins` lists",
    "term_to_atom/2 term_string/2 atom_to_term/3 read_term_from_atom/3 sformat/3 concat_atom/2,3 name/2": "terms are "
    "not read from text or written to it; use `atomic_list_concat`, `atom_codes`, `atom_number` or `=..`",
    "char_type/2 code_type/2 is_digit/1 is_alpha/1 normalize_space/2 sub_atom_icasechk/3 text_to_string/2 "
    "string_lines/2 wildcard_match/2 re_match/2": "the library lacks it; use `char_code`, `atom_number`, "
    "`downcase_atom`, `sub_atom` or `split_string`",
    "compound_name_arguments/3 compound_name_arity/3": "`=..` and `functor` do the same",
    "divmod/4 nth_integer_root_and_remainder/4 rational/1,3 truncate/2": "arithmetic is written with `is`",
    "empty_assoc/1 get_assoc/3 put_assoc/4 list_to_assoc/2 assoc_to_list/2 assoc_to_keys/2 assoc_to_values/2 "
    "get_dict/3 put_dict/3,4": "facts are indexed already; use them, or `member(Key-Value, Pairs)`",
    "format_time/3 parse_time/2,3 date_time_stamp/2 stamp_date_time/3 day_of_the_week/2": "dates are ISO text; use "
    "`date_parts`, `date_add`, `days_between` or `weekday`",
}


def _by_key(advice: Mapping[str, str]) -> dict[Key, str]:
    listed = [(*entry.rsplit("/", 1), text) for entries, text in advice.items() for entry in entries.split()]
    return {(name, int(arity)): text for name, arities, text in listed for arity in arities.split(",")}


_REFUSED_AT_LOAD = _by_key(_AT_LOAD)


@cache
def _all_refused() -> dict[Key, str]:
    return _REFUSED_AT_LOAD | _by_key(_WHEN_REACHED)


def refusal(key: Key) -> str | None:
    """The error for calling a standard predicate that is not here, or None if the name is no such predicate."""
    if type(key[0]) is Anonymous:
        return f"`{write(key[0].written)}` has more parameters than it is given arguments"
    if (advice := _all_refused().get(key)) is None:
        return None
    name = "the cut" if key == ("!", 0) else f"`{key[0]}/{key[1]}`"
    own = f"; if it is your own, declare it with `relation {write_key(key)}.`" if key[0].isalpha() else ""
    return f"{name} is not supported, as {advice}{own}"


def refusal_at_load(atom: Term) -> str | None:
    """Why an atomic goal that the user has not defined cannot be in a rule, or None if it can."""
    if (key := key_of(atom)) in _REFUSED_AT_LOAD:
        return refusal(key)
    if key in PHRASES and (texts := [each for each in args_of(atom)[1:] if isinstance(each, str | int | float)]):
        return f"`phrase` takes a list, and `{write(texts[0])}` is none; make one with `atom_codes` or `atom_chars`"
    if key in TEXT_RESULTS and is_number(result := args_of(atom)[TEXT_RESULTS[key]]):
        goal, text = write(atom), as_text(result)
        return f"`{goal}` cannot hold, as it makes text and `{text}` is a number; write `'{text}'`"
    return None
