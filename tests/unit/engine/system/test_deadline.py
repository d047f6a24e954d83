import fcntl
import os
import time

import pytest
from _engine.base.errors import UnreadableError
from _engine.system.deadline import BlockedError, Deadline


def test_a_read_that_blocks_costs_only_itself():
    def read(item):
        return time.sleep(600) if item == "hung" else item.upper()

    assert Deadline(20).each("items", read, ["a", "hung", "b"], share=0.05) == {"a": "A", "b": "B"}
    with pytest.raises(BlockedError, match="gave no answer in time"):
        Deadline(1).command("sleep", "600")


def test_an_error_that_cannot_be_pickled_keeps_its_words():
    class LocalError(Exception):
        pass

    def read():
        raise LocalError("no route")

    with pytest.raises(UnreadableError, match=r"^the query: no route$"):
        Deadline().call("the query", read)


def test_a_helper_holds_none_of_its_parents_files(tmp_path):
    def open_files():
        return [os.path.realpath(f"/proc/self/fd/{name}") for name in os.listdir("/proc/self/fd")]

    with open(tmp_path / "lock", "w") as lock:
        above_the_pipe = fcntl.fcntl(lock, fcntl.F_DUPFD, 1000)
        try:
            assert open_files().count(lock.name) == 2
            assert lock.name not in Deadline().call("its files", open_files)
        finally:
            os.close(above_the_pipe)
