"""Holding off Ctrl-C and time-outs over the few steps that must happen together."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGALRM") if hasattr(signal, name)]


@contextmanager
def interrupts_held() -> Iterator[None]:
    """One that arrives inside is raised at the end. Only the main thread ever gets them."""
    arrived: list[int] = []
    handlers = {}
    try:
        for number in _SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if callable(handler := signal.getsignal(number)):
                handlers[number] = handler
                signal.signal(number, lambda number, _: arrived.append(number))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    for number in arrived[:1]:
        signal.raise_signal(number)
