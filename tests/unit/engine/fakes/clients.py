"""The clients that would touch the kernel or the disk."""

import contextlib
import errno
import fnmatch
import io
import os
from posixpath import dirname
from signal import SIGHUP, SIGKILL, SIGTERM
from types import SimpleNamespace

from _engine.base import names
from _engine.base.errors import UnreadableError
from _engine.base.spelling import closest
from _engine.base.text import encode
from _engine.model.mounts import parse_mounts
from _engine.model.node import UNIFIED
from _engine.model.policy import Accounts
from _engine.system.deadline import Deadline, Output
from _engine.system.files import Files
from _engine.system.proc import Proc
from _engine.system.waits import Waits


class InlineDeadline(Deadline):
    """It forks no helper. A command is a function in tools, which gets its arguments and returns its output."""

    def __init__(self, tools=None):
        super().__init__()
        self.tools, self.commands = tools or {}, []

    def each(self, what, read, items, **_):
        answers = {}
        for item in items:
            with contextlib.suppress(OSError, UnreadableError):
                answers[item] = read(item)
        return answers

    def call(self, what, read, share=0):
        try:
            return read()
        except OSError as error:
            raise UnreadableError(f"{what}: {error}") from error

    def alongside(self, what, read):
        return lambda: self.call(what, read)

    def command(self, *argv, environment=None, share=0, stdin=""):
        program = os.path.basename(argv[0])
        self.commands.append(" ".join((program, *argv[1:])))
        answer = self.tools[program](list(argv[1:]), SimpleNamespace(environment=environment or {}, stdin=stdin))
        return answer if isinstance(answer, Output) else Output(0, answer or "", "")


class FakeFiles(Files):
    def __init__(self, texts):
        self.texts, self.folders, self.modes = texts, set(), {}
        self._seen, self._times, self._now = {}, {}, 2e9
        self.full = ()
        """The folders in which nothing more can be written."""

    def read(self, path, limit=0, encoding="utf-8"):
        if path not in self.texts:
            return None
        return encode(self.texts[path]).decode(encoding, "surrogateescape")

    def open(self, path):
        self.status(path)
        return io.BytesIO(encode(self.texts[path]))

    def _notice_changes(self):
        """Tests write to texts directly, so a change gets its time when somebody next looks."""
        self._now += 1
        for path, _ in self._seen.items() ^ self.texts.items():
            self._times[path] = self._now
            if (path in self._seen) != (path in self.texts):
                self._times[dirname(path)] = self._now
        self._seen = dict(self.texts)

    def touch(self, path):
        self.texts.setdefault(path, "")
        self._notice_changes()
        self._times[path] = self._now

    def status(self, path):
        if not (path and self.exists(path)):
            raise FileNotFoundError(errno.ENOENT, "No such file", path)
        self._notice_changes()
        size, mode, time = len(self.texts.get(path, "")), self.modes.get(path, 0o644), self._times.get(path, 0)
        return SimpleNamespace(st_size=size, st_mtime=time, st_ctime=time, st_mode=mode, st_ino=path, st_dev=0)

    def link_status(self, path):
        return self.status(path)

    def _paths(self):
        return {level for path in (*self.texts, *self.folders) for level in names.lineage(path)}

    def exists(self, path):
        return path in self.texts or self.is_folder(path)

    def is_file(self, path):
        return path in self.texts

    def is_folder(self, path):
        return path in self.folders or any(other.startswith(f"{path}/") for other in (*self.texts, *self.folders))

    def names_in(self, folder):
        below = (path[len(folder) + 1 :] for path in (*self.texts, *self.folders) if path.startswith(f"{folder}/"))
        return sorted({path.partition("/")[0] for path in below})

    def matching(self, pattern):
        return sorted(path for path in fnmatch.filter(self._paths(), pattern) if path.count("/") == pattern.count("/"))

    def program(self, name, search_path=""):
        return f"/usr/bin/{name}" if f"/usr/bin/{name}" in self.texts else None

    def make_folder(self, path, mode=0, owner=0):
        missing = [level for level in names.lineage(path) if level != "/" and not self.is_folder(level)]
        self.folders.update(missing)
        return missing

    def remove(self, path):
        self.texts.pop(path, None)

    def remove_if_empty(self, folder):
        if not self.names_in(folder):
            self.folders.discard(folder)

    def remove_folder(self, folder):
        self.folders = {path for path in self.folders if not names.is_within(path, folder)}
        for path in [path for path in self.texts if names.is_within(path, folder)]:
            del self.texts[path]

    def append(self, path, lines, largest):
        self.write(path, self.texts.get(path, "") + "".join(lines))

    @contextlib.contextmanager
    def staged(self, path, text, mode=0o644, turn="", follows_links=True):
        if dirname(path) in self.full:
            raise OSError(errno.ENOSPC, "No space left on device", path)
        self.modes.setdefault(path, mode)
        yield lambda: self.texts.update({path: text})

    def locked(self, name, wait):
        return contextlib.nullcontext()


class FakeProc(Proc):
    def __init__(self, node):
        self._node = node
        self.own_pid, self.is_root, self.cores, self.ticks_per_second = 0, True, 1, 100

    def boot_id(self):
        return self._node.boot_id

    def uptime(self):
        return 1e6

    def last_pid(self):
        return list(self._node.processes)[-1]

    def own_pid_namespace(self):
        return "pid:[1]"

    def listing(self):
        return {pid: process.started for pid, process in self._node.processes.items()}

    def process(self, pid):
        return self._node.processes.get(pid)

    def is_same(self, process):
        return self.is_alive(process)

    def parent_if_roots(self, pid):
        process = self.process(pid)
        return process.ppid if process and process.uid == 0 else None

    def owner_of_thread(self, thread):
        return thread

    def resident_mb(self, pid):
        return 200

    def wait_mark(self, pid):
        return b"1" if self.process(pid).state == "D" else None

    def children(self, pid):
        return {child.pid for child in self._node.processes.values() if child.ppid == pid}

    def _program(self, pid):
        return next((one for one in self._node.programs if one.process == self.process(pid)), None)

    def exe(self, pid):
        program = self._program(pid)
        return f"/usr/sbin/{program.exe}" if program else "/usr/bin/sleep"

    def strings(self, pid, file, limit=0):
        program = self._program(pid)
        if program and file == "environ":
            return [f"{name}={value}" for name, value in program.environment.items()]
        return list(program.arguments or ()) if program else ["sleep", "9000"]

    def cgroups(self, pid):
        return {UNIFIED: self._node.placement[pid]} if pid in self._node.placement else {}

    def pin(self, process):
        def send(number):
            if not self.is_alive(process):
                return False
            self._node.signals.append((process.pid, number))
            if number == SIGKILL and process.state == "D":
                self._node.processes[process.pid] = process._replace(kill_pending=True)
            elif number == SIGKILL or (number == SIGTERM and process.name != "deaf"):
                self._node.end(process.pid)
            elif number == SIGHUP:
                self._node.condor.reconfigure()
            return True

        self._node.happen("pin")
        return SimpleNamespace(send=send, close=lambda: None) if self.is_alive(process) else None


class FakeWaits(Waits):
    """Every process sleeps, and has nothing open, unless a test says otherwise."""

    def __init__(self, node):
        self._node = node
        self.places, self.calls, self.memory, self.links, self.open_files, self.asked = {}, {}, {}, {}, {}, []

    def pids_of_users(self):
        return [pid for pid, process in self._node.processes.items() if process.uid]

    def threads(self, pid):
        return [pid]

    def place(self, thread):
        return self.places.get(thread, "do_wait")

    def state_and_switches(self, thread):
        return self._node.processes[thread].state, 1

    def arguments(self, thread):
        return self.calls.get(thread, [])

    def text_at(self, thread, address):
        return self.memory.get(address)

    def mounts(self, pid):
        return parse_mounts(self._node.files.texts["/proc/self/mountinfo"])

    def descriptors(self, pid):
        return [number for holder, number in self.open_files if holder == pid]

    def mount_id(self, pid, descriptor):
        return self.open_files.get((pid, descriptor), [None])[0]

    def link(self, pid, name):
        self.asked.append(name)
        return self.links.get(name)

    def device(self, pid, descriptor):
        self.asked.append((pid, descriptor))
        return self.open_files[pid, descriptor][1] if pid in self._node.processes else None


class FakeCgroups:
    def __init__(self, node):
        self._node, self.written = node, []

    def layout(self):
        return self._node.node().census.layout

    def walk(self, layout):
        return list(self._node.node().census.cgroups)

    def exists(self, cgroup):
        return cgroup.path in self._node.cgroups

    def pids_within(self, cgroup):
        self._node.happen("listing a cgroup")
        return [pid for pid, path in self._node.placement.items() if names.is_within(path, cgroup.path)]

    def write(self, hierarchy, path, file, text):
        self.written.append((path, file, text))
        if file == "cgroup.procs":
            if self._node.cgroups[path].words("cgroup.subtree_control"):
                raise OSError(errno.EBUSY, "Device or resource busy")
            self._node.placement[int(text)] = path
        else:
            cgroup = self._node.cgroups[path]
            enabled = f"{cgroup.files.get(file, '')} {text.replace('+', '')}"
            self._node.cgroups[path] = cgroup._replace(files={**cgroup.files, file: enabled})

    def remove(self, cgroup, may_remove):
        self._node.happen("rmdir")
        if not (self.remove_below(cgroup, may_remove) and may_remove(cgroup.name)):
            return False
        if cgroup.path in self._node.placement.values():
            raise OSError(errno.EBUSY, "Device or resource busy")
        return self._node.cgroups.pop(cgroup.path, None) is not None

    def remove_below(self, cgroup, may_remove):
        for left in reversed(range(cgroup.descendants)):
            self._node.happen("rmdir")
            if not may_remove(f"sub{left}"):
                return False
            self._node.cgroups[cgroup.path] = cgroup._replace(descendants=left)
        return True


class FakeUsers:
    def __init__(self, accounts):
        self.accounts, self.answers = accounts, True

    def at_the_terminal(self):
        return "admin"

    def look_up(self, who):
        return next((account for account in self.accounts if who in (account.uid, account.name)), None)

    def look_up_all(self, wanted, with_groups):
        return {who: self.look_up(who) for who in wanted if self.answers}

    def matching(self, accounts, seen):
        return [account for account in self.accounts if accounts.match(account)]

    def absent(self, entries, also_known):
        words = [account.name for account in self.accounts]
        return {entry: closest(entry, words) for entry in entries if not self.matching(Accounts((entry,)), ())}
