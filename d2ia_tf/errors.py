"""The error that users' files and arguments raise."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cause; the command prints it and exits 2."""


class NewerFormatError(InputError):
    """A file is whole, but was written by a later release."""


@contextmanager
def reading(source: object, expected: str) -> Iterator[None]:
    """Reports whatever a third-party parser raises on a missing or damaged file as one `InputError`."""
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{source}: no such file") from error
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise InputError(f"{source}: cannot be read as {expected} ({cause})") from error


def check_format(source: object, found: int, newest: int) -> None:
    if found > newest:
        raise NewerFormatError(
            f"{source}: has format {found}, and this d2ia-tf reads up to format {newest}; upgrade d2ia-tf"
        )
