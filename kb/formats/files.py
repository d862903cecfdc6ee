"""Reading text files, and replacing files so that they are never seen half written."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import KBError, ReadError, Source
from ..interrupts import tidying_before_termination


class WrongEncoding(ReadError):
    """Bytes that are no text in the encoding that was expected."""


def file_name(file: object, source: Source | None) -> str:
    """The name that a command was given, with any `~` expanded."""
    with suppress(UnicodeEncodeError):
        if type(file) is str and file and b"\0" not in os.fsencode(file):
            return os.path.expanduser(file)
    raise ReadError('a file name in quotes is needed, such as `"notes.kb"`', source)


def read_text(path: Path, name: str, encoding: str | None = None) -> str:
    """The text, with every kind of line end as `\\n`. Messages call the file `name`. It is UTF-8 by default."""
    try:
        text = path.read_bytes().decode(encoding or "utf-8").removeprefix("\ufeff")
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    except OSError as error:
        raise unreadable(error, name) from None
    except UnicodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1 if isinstance(error, UnicodeDecodeError) else 1
        raise WrongEncoding(
            f"this is not {encoding or 'UTF-8'} text; save it again as UTF-8", Source(name, line)
        ) from None


def unreadable(error: OSError, name: str) -> ReadError:
    return ReadError(f"this file cannot be read: {_reason(error)}", Source(name))


@contextmanager
def needing(extra: str, source: Source | None = None) -> Iterator[None]:
    """Turn the failure to import an optional library into a message that names the extra which installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f'install it with `pip install "kbshell[{extra}]"`'
        raise KBError(f"this format needs {str(error.name).partition('.')[0]}; {advice}", source) from None


@tidying_before_termination()
def replace_file(path: Path, chunks: Iterable[bytes], source: Source | None = None) -> None:
    """Write beside the file, and move that into place once it is on disk. Its owner, permissions and symlinks stay."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{target.name[:50]}.{os.urandom(4).hex()}.tmp"
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise OSError("it is read-only" if target.is_file() else "it is not a file")
        stream = draft.open("xb")
        try:
            with stream:
                if target.exists():
                    _copy_ownership(target.stat(), draft)
                stream.writelines(chunks)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
            _sync_folder(target.parent)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise KBError(f"`{path}` cannot be written: {_reason(error)}", source) from None


@contextmanager
def exclusive(path: Path, source: Source | None = None) -> Iterator[None]:
    """Wait until no other kbshell, in any process, is inside for this file. It leaves no lock file behind."""
    from filelock import FileLock

    target = Path(os.path.realpath(path))
    marker = target.parent / f".{target.name[:50]}.lock"
    try:
        target.parent.stat()  # filelock would make a folder that is missing
        with tidying_before_termination(), FileLock(marker):
            try:
                yield
            finally:
                with suppress(OSError):
                    marker.unlink()  # safe while it is held: filelock starts again if the file that it locked has gone
    except OSError as error:
        raise KBError(f"`{path}` cannot be written: {_reason(error)}", source) from None


def _copy_ownership(original: os.stat_result, draft: Path) -> None:
    """Give a draft the group, owner and permissions of the original, as far as that is allowed.

    The group is set by itself, since any of its members may do that, and only the superuser may set the owner.
    """
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(draft, -1, original.st_gid)
        with suppress(OSError):
            os.chown(draft, original.st_uid, -1)
    draft.chmod(original.st_mode)


def _sync_folder(folder: Path) -> None:
    """Until then, a power cut could bring back the old file. Some systems have no such step."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise KBError(f"U+{ord(text[error.start]):04X} is half a character, and cannot be written") from None


def _reason(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
