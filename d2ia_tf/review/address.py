"""The page's address. Its path is a secret, since every user of the computer can reach its port.

A cookie would not do: browsers send it to every port of 127.0.0.1, and so to other users' servers.
"""

import hashlib
import logging
import os
import secrets
import socket
from contextlib import suppress
from pathlib import Path

import platformdirs

from d2ia_tf.errors import InputError
from d2ia_tf.files import whole_file

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8642
_log = logging.getLogger(__name__)


def listen(folder: Path, port: int | None) -> tuple[socket.socket, str]:
    """A listening socket and its secret. Both are the folder's last ones if possible, so open tabs go on."""
    record = _record_of(folder)
    try:
        last, secret = record.read_text("ascii").split()
        last_port = int(last)
    except (OSError, ValueError):
        last_port, secret = None, ""
    preferred = [] if port else [last_port, USUAL_PORT if port is None else None]
    listener = _bind([each for each in preferred if each], port or 0)
    # Whatever now holds the last port may have been sent the last secret by an open tab.
    if (bound := listener.getsockname()[1]) != last_port:
        secret = secrets.token_hex(16)
        _keep(record, f"{bound} {secret}\n")
    return listener, secret


def _record_of(folder: Path) -> Path:
    """Not in the cache or among the photos, which may both be shared with others."""
    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:32]
    return platformdirs.user_state_path("d2ia-tf") / "review" / name


def _bind(preferred: list[int], port: int) -> socket.socket:
    for each in preferred:
        with suppress(OSError, OverflowError):
            return socket.create_server((LOOPBACK, each))
    try:
        return socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"port {port} cannot be used ({error}); choose another, or 0 for any") from error


def _keep(record: Path, text: str) -> None:
    try:
        record.parent.mkdir(0o700, parents=True, exist_ok=True)
        with whole_file(record) as draft:
            draft.touch(0o600)
            draft.write_text(text, "ascii")
    except OSError as error:
        _log.warning("The address will change at the next start, as it cannot be kept (%s).", error)
