"""Mounts a FUSE file system that accepts reads and never answers them. Ending this process releases them.

Any file name exists. A read cannot be interrupted, not even by SIGKILL. With 'lookup' after the mount point,
it answers no question about a name or a file either.
"""

import ctypes
import os
import struct
import sys

LOOKUP, FORGET, GETATTR, OPEN, READ, INIT, INTERRUPT, BATCH_FORGET = 1, 2, 3, 14, 15, 26, 36, 42
ROOT, FILE, DIRECT_IO = 1, 2, 1


def attributes(node):
    mode = 0o40755 if node == ROOT else 0o100644
    return struct.pack("6Q10I", node, 1 << 20, 0, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 4096, 0)


unanswered = [READ, FORGET, INTERRUPT, BATCH_FORGET]
if "lookup" in sys.argv[2:]:
    unanswered += [LOOKUP, GETATTR]
device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other".encode()
os.makedirs(sys.argv[1], exist_ok=True)
assert ctypes.CDLL(None).mount(b"hung", sys.argv[1].encode(), b"fuse", 0, options) == 0
while True:
    request = os.read(device, 1 << 20)
    _, operation, unique, node = struct.unpack_from("IIQQ", request)
    if operation in unanswered:
        continue
    body = {
        INIT: struct.pack("4I2HI", 7, 22, 0, 0, 0, 0, 4096),
        GETATTR: struct.pack("QII", 3600, 0, 0) + attributes(node),
        LOOKUP: struct.pack("4Q2I", FILE, 0, 3600, 3600, 0, 0) + attributes(FILE),
        OPEN: struct.pack("QII", 0, DIRECT_IO, 0),
    }.get(operation)
    os.write(device, struct.pack("IiQ", 16 + len(body or b""), -38 if body is None else 0, unique) + (body or b""))
