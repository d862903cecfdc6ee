"""The `kbshell` process: what is tuned because it has the process to itself, and how it ends."""

import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn

from .. import shell

CRASHED, INTERRUPTED, PIPE_CLOSED = 2, 130, 141  # the last two are what a shell reports for SIGINT and SIGPIPE
_COLLECTION_THRESHOLDS = 200_000, 50, 100  # far above Python's own: the heap is mostly rows, which hold no cycles

# Once a block of this size has been freed, glibc keeps smaller ones for reuse. Otherwise it hands each of numpy's
# temporary arrays back to the system, and every page of the next one faults.
_KEPT_BLOCK_BYTES = 31 << 20


def main() -> NoReturn:
    """Run the command line. The engine is imported only here, so that Ctrl-C during start-up ends it quietly too."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting a pool of threads takes longer than most commands
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    bytes(_KEPT_BLOCK_BYTES)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # it was closed before the start
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        run = shell.run
        gc.freeze()  # the modules that this has imported will never be garbage
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        status = PIPE_CLOSED
    except OSError as error:  # such as a full disk behind standard output
        print(f"error: {error}", file=sys.stderr)
        status = CRASHED
    except Exception:  # Python's own status for this is 1, which would read as "found nothing"
        sys.excepthook(*sys.exc_info())
        status = CRASHED
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)  # freeing millions of facts one by one would take seconds
