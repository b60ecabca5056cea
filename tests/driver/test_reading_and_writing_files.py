import os
import stat

import pytest

from imugi.driver.files import read_module, write_output
from imugi.support.errors import InputError


@pytest.mark.parametrize(
    "name, data, message",
    [
        ("a.c", b"long f(void) { return 0; }", "this is C source.*\nTry: clang -S -emit-llvm"),
        ("a.ll", b"#include <stdio.h>\nint x;", "this is C source"),
        ("a.bc", b"\x7fELF\x02\x01", "this is an ELF"),
        ("a.c", b"define void @f() {\n  rett void\n}", "a.c:2:3: error"),
    ],
)
def test_a_file_is_named_for_what_it_is(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_module(str(tmp_path / name))


def test_a_folder_and_a_missing_file(tmp_path):
    (tmp_path / "hello.ll").touch()
    with pytest.raises(InputError, match="is a directory"):
        read_module(str(tmp_path))
    with pytest.raises(InputError, match="did you mean 'hello.ll'"):
        read_module(str(tmp_path / "helo.ll"))


def test_replacing_keeps_the_link_and_the_mode(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to(real)
    write_output(str(link), b"new")
    assert link.is_symlink() and real.read_text() == "new"
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert len(list(tmp_path.iterdir())) == 2


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_output(str(pipe), b"through")
    assert os.read(reader, 100) == b"through" and pipe.is_fifo()
    os.close(reader)


@pytest.mark.parametrize("path", [".", "missing/out", "missing/"])
def test_a_bad_output_path_is_an_error(tmp_path, path):
    with pytest.raises(InputError, match="cannot write"):
        write_output(f"{tmp_path}/{path}", b"")
    assert list(tmp_path.iterdir()) == []
