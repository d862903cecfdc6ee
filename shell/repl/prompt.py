"""The line editor: keys, completion menu, history and status line."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app_session
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.buffer import CompletionState
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import is_searching
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from ...engine.core.base import Base
from ...engine.report.width import visible, wrap
from ..entries import Splitter
from .completion import hint, suggestions
from .cursor import cursor_after
from .highlighting import STYLE, Highlighter

_INDENT = "    "
_MAX_ADVISED = 5_000  # characters; a longer text was pasted, and reading it at every key would make typing lag
_MAX_RECALLED, _MAX_HISTORY = 50_000, 5_000  # characters and entries: the editor searches its history at each key
_MENU_LINES = 6  # kept free under the prompt, but never more than a quarter of the screen


class Prompt:
    """Reads commands from the terminal. `status` gives the status line when there is nothing to say about the text."""

    def __init__(self, base: Base, status: Callable[[], str], history: Path | None) -> None:
        self._base = base
        self._status = status
        self._idle = ""
        kept: History = _History(history) if history else InMemoryHistory()
        self._editor: PromptSession[str] = PromptSession(
            [("class:prompt", "kb> ")],
            prompt_continuation=lambda _, line, wrapped: [("class:continuation", "    " if wrapped else "..> ")],
            multiline=True,
            key_bindings=_keys(),
            lexer=Highlighter(),
            style=STYLE,
            completer=_Menu(base),
            reserve_space_for_menu=min(_MENU_LINES, get_app_session().output.get_size().rows // 4),
            history=kept,
            auto_suggest=AutoSuggestFromHistory(),
            bottom_toolbar=self._status_line,
            enable_open_in_editor=True,
            tempfile_suffix=".pl",
            enable_suspend=True,
        )

    def read(self) -> str:
        """The next text that is entered. Raises KeyboardInterrupt for Ctrl-C, and EOFError for Ctrl-D."""
        self._idle = self._status()
        return self._editor.prompt()

    def _status_line(self) -> str:
        document = self._editor.default_buffer.document
        line = self._idle
        if document.text and len(document.text) <= _MAX_ADVISED:
            waiting = awaited(document.text.rstrip()) if document.line_count > 1 else ""
            advice = hint(self._base, cursor_after(document.text_before_cursor))
            line = "  ·  ".join(filter(None, [waiting and f"waiting for {waiting}", advice])) or line
        return " " + wrap(visible(line), max(self._editor.output.get_size().columns - 2, 1))[0]


class _History(FileHistory):
    """The history file, without its oldest and its longest entries."""

    def load_history_strings(self) -> Iterable[str]:
        return islice(super().load_history_strings(), _MAX_HISTORY)

    def append_string(self, string: str) -> None:
        if len(string) <= _MAX_RECALLED:
            with suppress(OSError):  # a full disk must not keep the command from running
                super().append_string(string)


class _Menu(Completer):
    def __init__(self, base: Base) -> None:
        self._base = base

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        """The items of the menu. Without Tab, it opens only on a name, or straight after a bracket."""
        text, asked = document.text_before_cursor, event.completion_requested
        if not asked and (len(text) > _MAX_ADVISED or document.current_char.isalnum()):
            return
        cursor = cursor_after(text)
        if asked or cursor.prefix or text.endswith("("):
            for completed, note in suggestions(self._base, cursor, thorough=asked):
                yield Completion(completed, -len(cursor.prefix), completed.rstrip(), display_meta=note)


def awaited(text: str) -> str:
    splitter = Splitter()
    for line in text.split("\n"):
        for _ in splitter.feed(line):
            pass
    return splitter.awaited


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def enter(event: KeyPressEvent) -> None:
        """Take the chosen completion; or run the text if it is whole; or go on to another line."""
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
            return
        document = buffer.document
        waiting = awaited(document.text)
        gives_up = document.on_last_line and not document.current_line.strip() and not event.key_processor.input_queue
        if not waiting or gives_up:
            buffer.document = Document(document.text.rstrip())
            buffer.validate_and_handle()
        else:
            buffer.insert_text("\n" + (document.leading_whitespace_in_current_line or _INDENT))

    @keys.add("tab", filter=~is_searching)
    def tab(event: KeyPressEvent) -> None:
        """The only completion is taken at once, so that the menu can go on to its arguments."""
        buffer = event.current_buffer
        if not buffer.complete_state:  # typed so soon after a word that the menu has not opened yet
            offered = [*buffer.completer.get_completions(buffer.document, CompleteEvent(text_inserted=True))]
            buffer.complete_state = CompletionState(buffer.document, offered) if offered else None
        if not buffer.complete_state:
            buffer.start_completion(insert_common_part=True)
        elif len(buffer.complete_state.completions) == 1:
            buffer.apply_completion(buffer.complete_state.completions[0])
        else:
            buffer.complete_next()

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.newline()

    return keys
