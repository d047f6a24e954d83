import sys

from . import lifecycle

lifecycle.start(sys.argv[1], lifecycle.Spec(sys.argv[2], vm=len(sys.argv) > 3))
