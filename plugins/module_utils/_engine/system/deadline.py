"""Work that may block for ever is done in a child process, which is never waited for past its time."""

from __future__ import annotations

import contextlib
import fcntl
import gc
import os
import pickle
import select
import signal
import struct
import subprocess
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, NoReturn, TypeVar, cast

from ..base import defaults
from ..base.errors import OptionError, RoostError, UnreadableError
from ..base.text import decode
from ..model.node import Process

Item = TypeVar("Item")
Result = TypeVar("Result")

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin"
_LENGTH = struct.Struct("Q")
_LONGEST_PROCESS_NAME = 15
_F_SETPIPE_SZ = 1031  # Python names it from 3.10 on.


class BlockedError(UnreadableError):
    """No answer came in time."""


class Output(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def complaint(self) -> str:
        return " ".join((self.err or self.out).split())[:300] or f"exit status {self.status}"

    def checked(self, program: str) -> str:
        if self.status != 0:
            raise UnreadableError(f"{os.path.basename(program)} failed: {self.complaint}")
        return self.out


class Deadline:
    """A time limit for a whole run. No single step may use up more than a share of it."""

    def __init__(self, seconds: float = defaults.TIMEOUT) -> None:
        if seconds <= 0:
            raise OptionError(f"timeout must be more than 0 seconds, not {seconds}")
        self.seconds = seconds
        self._end = time.monotonic() + seconds
        self._stuck: set[str] = set()

    @property
    def remaining(self) -> float:
        return max(0.0, self._end - time.monotonic())

    def restart(self) -> None:
        """A repair looks at the node many times, and each look has the whole time."""
        self._end = time.monotonic() + self.seconds

    def avoid_pile_up(self, processes: Iterable[Process]) -> None:
        """Do not repeat a step whose helper from an earlier run was killed and still cannot die."""
        uid = os.getuid()
        self._stuck = set()
        for process in processes:
            if process.kill_pending and process.state == "D" and process.uid == uid:
                self._stuck.add(process.name)

    def each(
        self,
        what: str,
        read: Callable[[Item], Result],
        items: Sequence[Item],
        share: float = 0.2,
        patience: int = 3,
        helpers: int = 1,
    ) -> dict[Item, Result]:
        """Read each item. Those that fail or block are left out.

        A helper that blocks is replaced by one that goes on with the next item, for as many rounds as patience says.
        """
        if self._stuck:
            items = [item for item in items if _helper_name(what, item) not in self._stuck]
        queues = [items[first::helpers] for first in range(min(helpers, len(items)))]
        results: dict[Item, Result] = {}
        for _ in range(patience):
            if not queues or not self.remaining:
                break
            started = [(queue, _Helper.start(what, read, queue)) for queue in queues]
            queues = []
            for queue, helper in started:
                answers = self._collect(helper, share)
                for item, answer in zip(queue, answers):
                    if not isinstance(answer, Exception):
                        results[item] = answer
                after_the_blocked_item = queue[len(answers) + 1 :]
                if after_the_blocked_item:
                    queues.append(after_the_blocked_item)
        return {item: results[item] for item in items if item in results}

    def call(self, what: str, read: Callable[[], Result], share: float = 0.2) -> Result:
        """Return what read() returns, or raise UnreadableError."""
        return cast(Result, self._answer(self._start(what, read), share))

    def alongside(self, what: str, read: Callable[[], Result]) -> Callable[[], Result]:
        """Begin work that keeps to this deadline by itself. What is returned waits for its result."""

        def in_time() -> Result:
            self._end -= min(0.5, self.remaining / 10)  # It has to dismiss its own helpers, and to answer.
            return read()

        try:
            helper = self._start(what, in_time)
        except BlockedError:  # It is raised again for whoever waits.
            return partial(self.call, what, read)
        return lambda: cast(Result, self._answer(helper, share=1))

    def _start(self, what: str, read: Callable[[], object]) -> _Helper:
        self._refuse_repeat(what, _helper_name(what, None))
        if not self.remaining:
            raise BlockedError(f"the {self.seconds:g} s were over before {what} could be read")
        return _Helper.start(what, lambda _: read(), [None])

    def _answer(self, helper: _Helper, share: float) -> object:
        what = helper.what
        answers = self._collect(helper, share)
        if not answers:
            raise BlockedError(f"{what} gave no answer in time")
        if isinstance(answers[0], RoostError):
            raise answers[0]
        return answers[0]

    def command(
        self, *argv: str, environment: Mapping[str, str] | None = None, share: float = 0.2, stdin: str = ""
    ) -> Output:
        program = os.path.basename(argv[0])
        self._refuse_repeat(program, program[:_LONGEST_PROCESS_NAME])

        def run() -> Output:
            env = {"PATH": SYSTEM_PATH, "LC_ALL": "C", **(environment or {})}
            done = subprocess.run(argv, env=env, cwd="/", input=os.fsencode(stdin), capture_output=True, check=False)
            return Output(done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr))

        return self.call(program, run, share)

    def output(self, *argv: str, environment: Mapping[str, str] | None = None, share: float = 0.2) -> str:
        """The output of a command that has to succeed."""
        return self.command(*argv, environment=environment, share=share).checked(argv[0])

    def change(self, *argv: str) -> None:
        """A command that changes the node has the whole time."""
        self.restart()
        self.output(*argv, share=1)

    def _refuse_repeat(self, what: str, process_name: str) -> None:
        if process_name in self._stuck:
            raise BlockedError(f"{what} was not tried: an earlier attempt ({process_name}) is stuck in the kernel")

    def _collect(self, helper: _Helper, share: float) -> list[Any]:
        """The answers up to the first item that blocks."""
        answers: list[Any] = []
        died: list[Any] = []
        try:
            while len(answers) < helper.questions:
                until = min(self._end, time.monotonic() + share * self.seconds)
                (length,) = _LENGTH.unpack(_receive(helper.pipe, _LENGTH.size, until))
                answers.append(pickle.loads(_receive(helper.pipe, length, until)))
        except TimeoutError:
            pass
        except EOFError:
            died.append(UnreadableError(f"the helper that read {helper.what} died"))
        finally:
            os.close(helper.pipe)
            _dismiss(helper.pid, is_done=len(answers) == helper.questions)
        return answers + died


class _Helper(NamedTuple):
    what: str
    questions: int
    pid: int
    pipe: int

    @classmethod
    def start(cls, what: str, read: Callable[[Item], object], items: Sequence[Item]) -> _Helper:
        reader, writer = os.pipe()
        with contextlib.suppress(OSError):  # With room for its answers, it need not wait for its turn.
            fcntl.fcntl(writer, _F_SETPIPE_SZ, 1 << 20)
        pid = os.fork()
        if pid == 0:
            _serve(what, read, items, writer)
        os.close(writer)
        return cls(what, len(items), pid, reader)


def _helper_name(what: str, item: object) -> str:
    return f"roost-{zlib.crc32(ascii((what, item)).encode()):08x}"


def _descriptor_table_size() -> int:
    """The limit on files can be a billion, and a repair's thousands of pidfds take long to list."""
    # A controller, which asks the pool in helpers, need not be Linux.
    with contextlib.suppress(FileNotFoundError), open("/proc/self/status", "rb") as status:
        for line in status:
            if line.startswith(b"FDSize:"):
                return int(line.split()[1])
    return max(int(name) for name in os.listdir("/dev/fd")) + 1


def _close_all_but(kept: int) -> None:
    table_size = _descriptor_table_size()
    os.closerange(3, kept)
    os.closerange(max(3, kept + 1), table_size)


def _serve(what: str, read: Callable[[Item], object], items: Sequence[Item], writer: int) -> NoReturn:
    try:
        os.setsid()
        gc.freeze()  # A collection would make the kernel copy every page that the parent has filled.
        # A stuck helper must hold neither Ansible's pipes nor a lock.
        null = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(null, stream)
        _close_all_but(writer)
        with open(writer, "wb") as pipe:
            for item in items:
                with contextlib.suppress(OSError), open("/proc/self/comm", "w") as comm:
                    comm.write(_helper_name(what, item))
                try:
                    answer = read(item)
                except RoostError as error:
                    answer = error
                except Exception as error:  # Only its text, since those of HTCondor's bindings cannot be pickled.
                    answer = UnreadableError(f"{what}: {error}")
                message = pickle.dumps(answer, pickle.HIGHEST_PROTOCOL)
                pipe.write(_LENGTH.pack(len(message)) + message)
                pipe.flush()
    finally:
        os._exit(0)


def is_readable(descriptor: int, seconds: float) -> bool:
    poll = select.poll()  # Unlike select(), it copes with thousands of open pidfds.
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(max(0.0, seconds) * 1000))


def _receive(reader: int, size: int, until: float) -> bytearray:
    data = bytearray()
    while len(data) < size:
        if not is_readable(reader, until - time.monotonic()):
            raise TimeoutError
        chunk = os.read(reader, min(size - len(data), 1 << 16))
        if not chunk:
            raise EOFError
        data += chunk
    return data


def _dismiss(helper: int, is_done: bool) -> None:
    """The helper has not been reaped, so its pid and its group are still ours."""
    # One that is done exits by itself. A needless SIGKILL would fill the audit log.
    if not is_done:
        with contextlib.suppress(OSError):
            os.kill(helper, signal.SIGKILL)
        with contextlib.suppress(OSError):
            os.killpg(helper, signal.SIGKILL)
    until = time.monotonic() + 0.1
    while os.waitpid(helper, os.WNOHANG)[0] == 0 and time.monotonic() < until:
        time.sleep(0.0005)


def output_lines(*argv: str) -> Iterator[str]:
    """For more output than fits in memory. It can block."""
    with subprocess.Popen(argv, env={"PATH": SYSTEM_PATH}, stdout=subprocess.PIPE) as command:
        for raw in command.stdout or ():
            yield decode(raw).rstrip()
    if command.returncode != 0:
        raise UnreadableError(f"{argv[0]} exited with {command.returncode}")
