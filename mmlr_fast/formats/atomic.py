"""Write a file whole or not at all."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from .paths import local_path


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` when the block ends without an error.

    A symbolic link is followed, an existing file keeps its permissions and, as far as the system
    allows, its owner; a new one gets what `open` would give it. Pipes, devices and descriptors
    such as ``/dev/stdout`` cannot be replaced, so they are written directly. Nor can a file that
    is a mount point, over which the finished content is copied.

    Parameters
    ----------
    path : str or path-like
        The file to write. Its folder must be writable.

    Yields
    ------
    BinaryIO
        The file to write to.

    Raises
    ------
    OSError
        On entry if `path` cannot be written, so that a caller learns it before any long work.
    """
    path = local_path(path)
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        mode = None
    folder, name = _follow_links(path)

    if mode is not None and is_descriptor(path):
        # Opening it anew would truncate a file that the shell opened for appending.
        with open(os.dup(int(name)), "wb") as descriptor:
            yield descriptor
    elif name and (mode is None or stat.S_ISREG(mode)):
        with _replacement(path, folder, name, mode) as draft:
            yield draft
    else:
        with open(path, "wb") as device:  # or a folder, which raises the fitting error
            yield device


def is_descriptor(path: str) -> bool:
    folder, name = _follow_links(path)
    return _holds_descriptors(folder) and name.isdecimal()


def _holds_descriptors(folder: str) -> bool:
    return folder == os.path.realpath("/dev/fd")


def _follow_links(path: str) -> tuple[str, str]:
    """Find the real folder and name of `path`, stopping at a descriptor, unlike `realpath`."""
    while True:
        folder, name = os.path.split(path)
        folder = os.path.realpath(folder)
        if _holds_descriptors(folder) or not os.path.islink(path):
            return folder, name
        path = os.path.join(folder, os.readlink(path))


@contextmanager
def _replacement(path: str, folder: str, name: str, mode: int | None) -> Iterator[BinaryIO]:
    # A rename needs no right to the file itself, and would override its write protection.
    if mode is not None and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    draft = os.path.join(folder, f".mmlr-{os.urandom(8).hex()}.tmp")
    permissions = 0o666 if mode is None else stat.S_IMODE(mode)
    try:
        # Opened by descriptor, or gzip would record the draft's name in its header.
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, permissions), "wb") as file:
            if mode is not None:
                _take_over_rights(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        _move(draft, os.path.join(folder, name))
    except BaseException as error:
        with suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError) and error.filename == draft:
            raise OSError(error.errno, error.strerror, path) from None
        raise


def _move(draft: str, target: str) -> None:
    try:
        os.replace(draft, target)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        _overwrite(draft, target)  # a mount point, such as a single file given to a container
        os.unlink(draft)


def _overwrite(draft: str, target: str) -> None:
    """Add what lies past the old end first, so that a full disk leaves the old content whole."""
    with open(draft, "rb") as source:
        old_size = source.seek(os.path.getsize(target))
        try:
            with open(target, "ab") as file:
                shutil.copyfileobj(source, file)
        except BaseException:
            os.truncate(target, old_size)
            raise
        source.seek(0)
        with open(target, "r+b") as file:
            shutil.copyfileobj(source, file)
            file.truncate()
            os.fsync(file.fileno())


def _take_over_rights(path: str, draft: str) -> None:
    old = os.stat(path)
    shutil.copystat(path, draft)  # the permissions that the umask removed, and any access lists
    os.utime(draft)
    with suppress(OSError):  # any member may keep the group, but only root the owner
        os.chown(draft, -1, old.st_gid)
        os.chown(draft, old.st_uid, -1)
