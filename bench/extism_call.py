"""For each count on stdin, times that many calls of a running Extism plugin."""

import sys
import time

import extism  # type: ignore[import-not-found]

# The least that a plugin can do: it hands its input back, without even reading it.
ECHO = b"""(module
  (import "extism:host/env" "input_offset" (func $offset (result i64)))
  (import "extism:host/env" "input_length" (func $length (result i64)))
  (import "extism:host/env" "output_set" (func $output (param i64 i64)))
  (func (export "hello") (result i32)
    (call $output (call $offset) (call $length))
    (i32.const 0)))"""

ARGUMENTS = '{"name":"you"}'

plugin = extism.Plugin(ECHO)
for line in sys.stdin:
    times = []
    for _ in range(int(line)):
        start = time.perf_counter()
        answer = plugin.call("hello", ARGUMENTS)
        times.append(time.perf_counter() - start)
        assert answer == ARGUMENTS.encode()
    print(*times, flush=True)
