"""Run by a job: takes hostile names, arguments, sub-cgroups and sandbox files, and leaves daemons that have them."""

import contextlib
import os
import signal
import sys
from pathlib import Path

NAMES = (b"condor_starter", b"a) Z 1 1 (b", b"x\nUid:\t0\t0", b"\xff\xfe{{ 7*7 }}", b"\x1b[31mred")
ARGUMENT = b"{{ 6*7 }} {% x %} <script>alert(1)</script> \x1b[2J \xff\n --token=hunter2 SECRET_THING=hunter2"

sandbox = Path(sys.argv[2])
for name in (".job.ad", ".machine.ad", ".update.ad"):
    (sandbox / name).unlink(missing_ok=True)
os.mkfifo(sandbox / ".job.ad")
(sandbox / ".machine.ad").symlink_to("/dev/zero")
with (sandbox / "huge").open("wb") as huge:
    huge.truncate(1 << 36)

tree = os.open(f"/sys/fs/cgroup{sys.argv[1]}", os.O_RDONLY)
for name in (b"condor_var_lib_condor_execute_slot1_7@x", b"\xff{{ 7*7 }} [x]", b"init.scope", b"cron.service"):
    os.mkdir(name, dir_fd=tree)
with contextlib.suppress(OSError):
    os.setxattr(tree, "user.invocation_id", b"forged")
deepest = tree
for _ in range(1500):
    os.mkdir("deeper-than-a-path", dir_fd=deepest)
    below = os.open("deeper-than-a-path", os.O_RDONLY, dir_fd=deepest)
    os.close(deepest)
    deepest = below

daemons = []
for name in NAMES:
    ready, tell = os.pipe()
    pid = os.fork()
    if pid == 0:
        os.setsid()
        os.write(os.open("cgroup.procs", os.O_WRONLY, dir_fd=deepest), b"0")
        if name == NAMES[0]:
            os.execve(
                "/bin/sh", [b"condor_starter", b"-c", b"read x < release.never", ARGUMENT], {"_CONDOR_EXECUTE": "/x"}
            )
        Path("/proc/self/comm").write_bytes(name)
        os.close(tell)
        signal.pause()
    os.close(tell)
    os.read(ready, 1)
    daemons.append(pid)
Path("daemons").write_text(" ".join(map(str, daemons)))
