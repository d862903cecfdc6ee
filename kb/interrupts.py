"""Keeping things in order wherever Ctrl-C, or a time-out, lands."""

import signal
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from types import FrameType, TracebackType
from typing import Any, Self, TypeVar

from .errors import KBError, LimitError

_Result = TypeVar("_Result")

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGALRM", "SIGPROF") if hasattr(signal, name)]
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Monitor:
    """An object that one thread at a time uses, inside `with`. The blocks nest, and `depth` counts them.

    An interrupt can land on entering a method `__exit__`, before any `try`, so no such method could be sure to release
    the lock. Here a generator holds the lock, and only the `with` statement holds the generator. Python closes it as
    soon as the statement is over, however that came about. A suspended generator must not be what holds the `with`.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.depth = 0
        self._untidy = False

    def _tidy(self, interrupted: bool) -> None:
        """Called when the outermost block ends, or, if an interrupt prevented that, before the next begins."""

    def _out_of_memory(self, traceback: TracebackType | None) -> LimitError:
        return LimitError("this needs more memory than there is")

    def _complete(self, error: object) -> None:
        """Called with whatever is raised out of the outermost block, while the object can still be asked about it."""

    def __enter__(self) -> Self:
        if self.depth == 1:
            if self._untidy:
                self._tidy(interrupted=True)
            self._untidy = True
        return self

    @property
    def __exit__(self) -> Callable[..., None]:
        """The `with` statement fetches this before it calls `__enter__`."""
        leave: Any = partial(self._leave)
        leave.holder = self._hold()
        try:
            next(leave.holder)
        except BaseException:
            del leave  # or the traceback would keep it
            raise
        return leave  # type: ignore[no-any-return]

    def alone(self, function: Callable[..., _Result], *args: object) -> _Result | None:
        """Call a function as if inside an outermost `with`, but several times more quickly than entering and leaving
        one.

        Gives None if a block is open already, or if memory or the stack runs out. The caller must then use `with`.
        """
        with self.lock:
            if self.depth or self._untidy:
                return None
            try:
                self.depth, self._untidy = 1, True
                result = function(*args)
                self._tidy(interrupted=False)
                self._untidy = False
                return result
            except (MemoryError, RecursionError):
                return None
            finally:
                self.depth = 0

    def _hold(self) -> Generator[None, None, None]:
        with self.lock:
            depth = self.depth
            try:
                self.depth = depth + 1
                yield
            finally:
                self.depth = depth

    def _leave(self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None) -> None:
        exhausted = None
        if kind is not None and issubclass(kind, MemoryError) and self.depth == 1:
            exhausted = self._out_of_memory(traceback)
            while traceback is not None:  # its frames hold what took the memory
                with suppress(RuntimeError):  # one that is still running
                    traceback.tb_frame.clear()
                traceback = traceback.tb_next
        if self.depth == 1:
            if error is not None:
                self._complete(error)
            self._tidy(interrupted=kind is not None and not issubclass(kind, KBError))
            self._untidy = False
        if kind is RecursionError:
            raise LimitError(
                "Python's recursion limit was reached; call kbshell from less deep, or raise the limit"
            ) from None
        if exhausted:
            raise exhausted from None


@contextmanager
def interrupts_held() -> Iterator[None]:
    """An interrupt that arrives inside is raised at the end. Only the main thread ever gets them."""
    arrived: dict[int, FrameType | None] = {}
    handlers = {}
    with ExitStack() as restore:
        for number in _SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if callable(handler := signal.getsignal(number)):
                handlers[int(number)] = handler
                restore.callback(signal.signal, number, handler)
                signal.signal(number, arrived.__setitem__)
        yield
    for number, frame in arrived.items():
        handlers[number](number, frame)  # sent again, it would wake an event loop twice


@contextmanager
def tidying_before_termination() -> Iterator[None]:
    """A signal that would end the process at once still ends it, but after the `finally` blocks inside have run."""
    arrived: list[int] = []

    def unwind(number: int, _: FrameType | None) -> None:
        arrived.append(number)
        raise SystemExit

    def resend() -> None:
        if arrived:
            signal.raise_signal(arrived[0])

    with ExitStack() as restore:
        restore.callback(resend)
        for number in _ENDING_SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) is signal.SIG_DFL:
                restore.callback(signal.signal, number, signal.SIG_DFL)
                signal.signal(number, unwind)
        yield
