import errno
import os

import pytest

from evo.formats.atomic import write_atomically


def test_replaces_the_file_and_gives_it_ordinary_permissions(tmp_path):
    path, ordinary = tmp_path / "result", tmp_path / "ordinary"
    ordinary.touch()
    write_atomically(path, b"old")
    write_atomically(path, b"new")
    assert path.read_bytes() == b"new"
    assert path.stat().st_mode == ordinary.stat().st_mode
    assert set(tmp_path.iterdir()) == {path, ordinary}


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_failure_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch, fault):
    def fail(descriptor):
        raise fault

    path = tmp_path / "result"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(fault)):
        write_atomically(path, b"new")
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_the_error_names_the_target(tmp_path):
    with pytest.raises(FileNotFoundError, match="result"):
        write_atomically(tmp_path / "absent" / "result", b"")
