"""Maps a file over this process's own arguments, so that reading its /proc/PID/cmdline reads that file."""

import ctypes
import os
import signal
import sys
from pathlib import Path

PAGE, READ_WRITE, PRIVATE_FIXED = 4096, 3, 0x12

# The arguments are padded, so that no page of them also holds the stack or the environment.
start = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[45])
mmap = ctypes.CDLL(None).mmap
mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
mmap(start - start % PAGE + PAGE, PAGE, READ_WRITE, PRIVATE_FIXED, os.open(sys.argv[1], os.O_RDONLY), 0)
Path("mapped").write_text(str(os.getpid()))
signal.pause()
