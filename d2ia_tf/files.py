"""Writing files whole or not at all."""

import os
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from d2ia_tf.permissions import restrict, take_owner

PathLike = str | os.PathLike[str]
_STEM_CHARACTERS = 50  # of up to 4 bytes each, in a name of at most 255


@contextmanager
def whole_file(
    path: PathLike,
    readable_as: PathLike | Collection[PathLike] | None = None,
    rename: Callable[[Path, Path], object] = Path.replace,
) -> Iterator[Path]:
    """Yields a draft path that replaces `path` once the block ends without an error.

    The file is no more readable than the photo, or all the photos, in `readable_as`. A collection is read
    when the block ends, so the block may add to it. A single photo also lends the file its owner and group.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix stays last because Keras and NumPy choose their format by it.
    draft = path.with_name(f".{path.stem[:_STEM_CHARACTERS]}.{os.getpid()}.draft{path.suffix}")
    try:
        mode = 0 if readable_as is None else _start_private(draft, path)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if isinstance(readable_as, str | os.PathLike):
            take_owner(draft, Path(readable_as))
            restrict(draft, mode, [Path(readable_as)])
        elif readable_as is not None:
            restrict(draft, mode, [Path(photo) for photo in readable_as])
        rename(draft, path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft), draft):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str, readable_as: PathLike | Collection[PathLike] | None = None) -> None:
    with whole_file(path, readable_as) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def _start_private(draft: Path, path: Path) -> int:
    """Makes `draft` for its owner alone. Returns the mode of `path`, or that of a new file there."""
    draft.touch()  # Reading the umask would mean changing it for every thread.
    mode = stat.S_IMODE((path if path.is_file() else draft).stat().st_mode)
    draft.unlink()
    draft.touch(0o600, exist_ok=False)
    return mode
