import errno
import os
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from mmlr_fast.formats.atomic import atomic_write

NOBODY = 65534


def write(path, content=b"new"):
    with atomic_write(path) as file:
        file.write(content)


@pytest.fixture
def existing(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    return path


@pytest.fixture
def umask_027():
    previous = os.umask(0o027)
    yield
    os.umask(previous)


def test_the_file_changes_only_at_the_end(existing):
    with atomic_write(existing) as file:
        file.write(b"new")
        file.flush()
        assert existing.read_bytes() == b"old"
    assert existing.read_bytes() == b"new"
    assert os.listdir(existing.parent) == ["file"]


@pytest.mark.parametrize("name", ["file", "other"])
@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failure_leaves_the_folder_as_it_was(existing, name, failure):
    def write_half():
        with atomic_write(existing.parent / name) as file:
            file.write(b"half")
            raise failure

    with pytest.raises(failure):
        write_half()
    assert existing.read_bytes() == b"old"
    assert os.listdir(existing.parent) == ["file"]


def test_a_new_file_obeys_the_umask(tmp_path, umask_027):
    write(tmp_path / "file")
    assert stat.S_IMODE((tmp_path / "file").stat().st_mode) == 0o640


@pytest.mark.parametrize("permissions", [0o600, 0o666])
def test_an_existing_file_keeps_its_permissions(existing, umask_027, permissions):
    existing.chmod(permissions)
    write(existing)
    assert stat.S_IMODE(existing.stat().st_mode) == permissions


@pytest.fixture
def open_folder():
    """Work as a user without root's rights, in a folder that is open to all."""
    user = os.getuid()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        os.setresuid(*[user or NOBODY] * 2, user)
        yield Path(folder)
        os.setresuid(user, user, user)


def test_a_write_protected_file_is_refused(open_folder):
    write(path := open_folder / "file", b"old")
    path.chmod(0o444)
    with pytest.raises(PermissionError):
        write(path)
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize("target", ["file", "dangling"])
def test_links_are_followed(existing, target):
    folder = existing.parent
    (folder / "inner").mkdir()
    (folder / "inner/first").symlink_to("../second")
    (folder / "second").symlink_to(target)
    write(folder / "inner/first")
    assert (folder / target).read_bytes() == b"new"
    assert (folder / "inner/first").is_symlink()
    assert (folder / "second").is_symlink()


@pytest.mark.parametrize("path", ["missing/file", "missing/", ".", "", "loop"])
def test_an_unwritable_path_is_named_on_entry(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    os.symlink("loop", "loop")
    with pytest.raises(OSError, match="Errno") as caught:
        atomic_write(path).__enter__()
    assert caught.value.filename == path


def test_the_longest_name_works(tmp_path):
    write(tmp_path / ("x" * 255))
    assert (tmp_path / ("x" * 255)).read_bytes() == b"new"


def test_a_named_pipe_is_written_directly(tmp_path):
    path = tmp_path / "pipe"
    os.mkfifo(path)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(path)
        assert reader.read() == b"new"
    assert path.is_fifo()


def test_standard_output_may_be_a_file_open_for_appending(existing):
    script = (
        "from mmlr_fast.formats.atomic import atomic_write\n"
        "with atomic_write('/dev/stdout') as file: file.write(b' new')\n"
        "print(' still open', end='')"
    )
    with existing.open("ab") as output:
        subprocess.run([sys.executable, "-c", script], stdout=output, check=True)
    assert existing.read_bytes() == b"old new still open"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")
def test_a_replaced_file_keeps_its_owner_but_not_its_date(tmp_path):
    path = tmp_path / "model"
    path.touch()
    os.chown(path, 1234, 5678)
    os.utime(path, (0, 0))
    with atomic_write(path):
        pass
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)
    assert path.stat().st_mtime > 0


@pytest.mark.parametrize("content", [b"a", b"longer than the old"])
def test_a_mount_point_is_written_in_place(existing, monkeypatch, content):
    def busy(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    monkeypatch.setattr(os, "replace", busy)
    write(existing, content)
    assert (existing.read_bytes(), os.listdir(existing.parent)) == (content, ["file"])

    def fill_the_disk(source, target):
        target.write(source.read(1))
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfileobj", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        write(existing, 2 * content)
    assert (existing.read_bytes(), os.listdir(existing.parent)) == (content, ["file"])
