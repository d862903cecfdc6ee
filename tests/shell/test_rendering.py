"""Reports as text, JSON, HTML and DOT: large ones, shared ones, and users' text."""

import json
import random
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import pytest

import kbshell
from kbshell.engine.report.dot import dot_lines
from kbshell.engine.report.html import page
from kbshell.engine.report.listing import Listing
from kbshell.engine.report.model import Node, Table, nodes_in
from kbshell.engine.report.text import Layout, plain_lines
from kbshell.engine.report.width import width
from kbshell.shell.repl.folding import Folding

AWKWARD = '<b>"x" & \\N &amp; {0}</b>'
FORMATS = {
    "text": lambda blocks: "\n".join(plain_lines(blocks)),
    "html": lambda blocks: page(blocks, "title"),
    "dot": lambda blocks: "\n".join(dot_lines(blocks)),
}


def chain(depth):
    node = Node("bottom")
    for i in range(depth):
        node = Node(f"step({i})", children=[node, Node("fact")])
    return [node]


def random_tree(seed):
    chance = random.Random(seed)
    nodes = [Node("n0.")]
    for i in range(1, 300):
        node = Node(f"n{i}. " + "東京 word, " * chance.randrange(6), "file.kb:1", folded=chance.random() < 0.05)
        chance.choice(nodes[-chance.choice([2, 20]) :]).children.append(node)
        nodes.append(node)
    return nodes[:1]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.depth, self.deepest = [], [], 0, 0
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self.depth += tag in ("div", "details")
        self.deepest = max(self.deepest, self.depth)

    def handle_endtag(self, tag):
        self.depth -= tag in ("div", "details")

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize("form", FORMATS)
def test_output_grows_linearly_with_depth(form):
    small, large = FORMATS[form](chain(2_000)), FORMATS[form](chain(20_000))
    assert len(large) < 12 * len(small) and "bottom" in large


def test_columns_line_up_with_wide_joined_and_combining_characters():
    names = {"東京": 4, "e\u0301": 1, "👨\u200d👩\u200d👧": 2, "ann": 3}
    lines = plain_lines([Table(["", ""], [[name, "x"] for name in names])])
    assert list(lines) == [f"{name}{' ' * (6 - columns)}x" for name, columns in names.items()]


def test_a_deep_page_stays_shallow_and_its_links_lead_somewhere():
    blocks = chain(1_000)
    blocks[0].children.append(Node("again", same_as=list(nodes_in(blocks))[30]))
    parsed = Page(page(blocks, "title"))
    anchors = [attributes["id"] for _, attributes in parsed.tags if "id" in attributes]
    links = [attributes["href"][1:] for tag, attributes in parsed.tags if tag == "a"]
    assert parsed.deepest < 100 and parsed.depth == 0
    assert sorted(links) == sorted(anchors)


def test_a_shared_subtree_is_shown_once():
    shared = Node("b", children=[Node("c")])
    blocks = [Node("a", children=[shared, Node("b", same_as=shared)])]
    assert list(plain_lines(blocks)) == ["a", "├─ b  #1", "│  └─ c", "└─ b  see #1"]
    assert FORMATS["dot"](blocks).count("n0 -> n1") == 2


def test_tables_align_wide_characters_and_numbers():
    table = Table(["city", "n", "note"], [["東京", "1,200", "a"], ["e\u0301", "-3.5", "b"]])
    assert list(plain_lines([table]))[2:] == ["東京  1,200    a", "e\u0301        -3.5  b"]


def test_a_drawing_is_squeezed_rather_than_wrapped():
    table = Table(["", ""], [["a", "──────┬──────┬─"], ["b", "──────┘      │"], ["c", "─────────────┘"]], drawing=1)
    assert list(Layout(columns=11).lines([table])) == ["a  ──┬───┬─", "b  ──┘   │", "c  ──────┘"]


@pytest.mark.parametrize("columns", [24, 40, 80])
def test_nothing_is_lost_or_too_wide_on_a_narrow_screen(columns):
    table = Table(["a", "b"], [["x" * 90, "東" * 50], ["short", "one, two, " * 9]])
    blocks = [*random_tree(columns), table]
    lines = list(Layout(columns=columns).lines(blocks))
    assert max(map(width, lines)) <= columns
    text = "".join(lines)
    assert text.count("x") == 90 and all(f"n{i}." in text for i in range(300))


@pytest.mark.parametrize("seed", range(5))
def test_opening_every_fold_shows_every_node(seed):
    folding = Folding(blocks := random_tree(seed))
    lines = list(Layout(folds=folding.folds(blocks)).lines(blocks))
    assert len(lines) < 100
    for branch in folding.branches:
        lines += Layout(folds=folding.folds([branch], branch)).lines([branch])
    assert all(f"n{i}." in "".join(lines) for i in range(300))


@pytest.mark.parametrize("form", FORMATS)
def test_control_characters_are_spelled_out(form):
    text = "\x1b[2J\x9b\r\u202e\0"
    rendered = FORMATS[form]([Node(text, text, children=[Node(text, edge=text)]), Table([text], [[text]])])
    assert not set("\x1b\x9b\r\u202e\0") & set(rendered) and "x1b[2J" in rendered


def test_markup_stays_text_in_a_page():
    blocks = [Node(AWKWARD, AWKWARD, children=[Node(AWKWARD)]), Table([AWKWARD], [[AWKWARD]])]
    parsed = Page(page(blocks, AWKWARD))
    assert parsed.texts.count(AWKWARD) == 7 and "b" not in dict(parsed.tags)


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_quotes_and_escapes_stay_text_in_graphviz():
    blocks = [Node(AWKWARD, children=[Node("東" * 9_000), Node("ends in \\")]), Table(["a"], [["1"]])]
    drawn = subprocess.run(["dot", "-Tsvg"], input=FORMATS["dot"](blocks), capture_output=True, encoding="utf-8")
    assert not drawn.stderr
    assert {AWKWARD, "ends in \\"} <= set(Page(drawn.stdout).texts) and drawn.stdout.count("東") == 9_000


def test_a_notebook_gets_the_start_of_a_long_table():
    parsed = Page(Listing([Table(["n"], [[str(i)] for i in range(1_000)])], {})._repr_html_())
    assert "59" in parsed.texts and "60" not in parsed.texts and "and 940 more rows" in parsed.texts


def test_json_holds_deep_values_and_long_integers():
    value = {"list": [1, 2.5, None, True, 'a"b'], "empty": [{}, []]}
    deep = value
    for _ in range(depth := 3 * sys.getrecursionlimit() + 20_000):
        deep = [deep]
    assert Listing([], {"v": deep}).json_text() == f'{{"v": {"[" * depth}{json.dumps(value)}{"]" * depth}}}'
    assert Listing([], {"n": -(10**99_999)}).json_text() == f'{{"n": -1{"0" * 99_999}}}'


def test_an_answer_may_hold_a_long_integer_in_a_compound():
    answers = kbshell.KnowledgeBase().ask("_N is 10 ** 5000, X = [_N]")
    assert answers.json_text() == f'{{"answers": [{{"X": [1{"0" * 5000}]}}], "complete": true}}'
