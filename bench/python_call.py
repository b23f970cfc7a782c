"""For each count on stdin, times that many calls of `read_file` through the Python package."""

import sys
import time

import toolcell

state, cache, mount, file = sys.argv[1:]
box = toolcell.Host(state_dir=state, cache_dir=cache).sandbox(mount=mount)
for line in sys.stdin:
    times = []
    for _ in range(int(line)):
        start = time.perf_counter()
        output = box.call("read_file", {"path": file})
        times.append(time.perf_counter() - start)
        assert len(output.text) == 4096
    print(*times, flush=True)
