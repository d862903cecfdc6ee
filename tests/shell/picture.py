"""Run a session on a terminal, and draw its screen as docs/shell.svg: `python tests/shell/picture.py`."""

import re
import tempfile
from html import escape
from itertools import groupby
from pathlib import Path

from terminal import Terminal

COLUMNS, LINES = 88, 46
WIDTH, HEIGHT, MARGIN = 8.4, 18, 14  # of a cell, and around the screen
BACKGROUND = "#1c2128"
COLOURS = {
    "default": "#dde3ea",
    "brightblack": "#838e9b",
    "red": "#ff7b72",
    "green": "#6bd97c",
    "brown": "#e8c15a",
    "blue": "#79b8ff",
    "magenta": "#d2a8ff",
    "cyan": "#56d4dd",
    "black": "#1c2128",
}
# Fonts leave gaps between these, so they are drawn as lines from the middle of the cell.
UP, DOWN, LEFT, RIGHT = f"v{-HEIGHT / 2}", f"v{HEIGHT / 2}", f"h{-WIDTH / 2}", f"h{WIDTH / 2}"
STROKES = {"│": (UP, DOWN), "─": (LEFT, RIGHT), "├": (UP, DOWN, RIGHT), "└": (UP, RIGHT)}


def colour(name):
    return COLOURS.get(name, f"#{name}")


def shapes(screen):
    for line in range(LINES):
        top = MARGIN + line * HEIGHT
        cells = [(column, screen.buffer[line][column]) for column in range(COLUMNS)]
        for (ink, paper, bold, reverse), run in groupby(cells, lambda c: (c[1].fg, c[1].bg, c[1].bold, c[1].reverse)):
            columns, characters = zip(*((column, cell.data) for column, cell in run))
            left, text = MARGIN + columns[0] * WIDTH, "".join(characters)
            if reverse or paper != "default":
                fill = "#39424e" if reverse else colour(paper)
                yield f'<rect x="{left:g}" y="{top}" width="{len(text) * WIDTH:g}" height="{HEIGHT}" fill="{fill}"/>'
            for found in re.finditer(r"[│─├└]|[^│─├└ ]+(?: [^│─├└ ]+)*", text):
                x = left + found.start() * WIDTH
                if found[0] in STROKES:
                    path = "".join(f"M{x + WIDTH / 2:g} {top + HEIGHT / 2:g}{arm}" for arm in STROKES[found[0]])
                    yield f'<path d="{path}" stroke="{colour(ink)}"/>'
                else:
                    look = f'fill="{colour(ink)}"' + ' font-weight="bold"' * bold
                    place = f'x="{x:g}" y="{top + 13}" textLength="{len(found[0]) * WIDTH:g}"'
                    yield f"<text {place} {look}>{escape(found[0])}</text>"


def main():
    with tempfile.TemporaryDirectory() as state:
        terminal = Terminal("cup", columns=COLUMNS, lines=LINES, XDG_STATE_HOME=state)
        terminal.enter("concept22(X)", "mug2")
        terminal.enter("why light(mug1)", "6 < 16")
        terminal.enter("whynot concept22(stein1)", "20 < 16")
        terminal.type("why concept22(m")
        terminal.until(lambda: terminal.text.count("mug2") == 2)
        terminal.until(lambda: terminal.status.startswith("concept22("))
        terminal.child.close(force=True)
    width, height = COLUMNS * WIDTH + 2 * MARGIN, LINES * HEIGHT + 2 * MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:g} {height}" width="{width:g}" font-size="14"',
        ' font-family="ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace">',
        "<title>kbshell at its prompt: a query, a proof, why a goal fails, and a menu of completions</title>",
        f'<rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>',
        *shapes(terminal.screen),
        "</svg>\n",
    ]
    (Path(__file__).parents[2] / "docs" / "shell.svg").write_text("\n".join(lines), "utf-8")


if __name__ == "__main__":
    main()
