#!/usr/bin/env bash
# The longest text files beneath a directory, as `LINES PATH`.
grep -rIc '' --exclude-dir=.git --exclude-dir=node_modules --exclude-dir=target -- "${1:-.}" |
    sed -E 's/(.*):([0-9]+)$/\2 \1/' | sort -rn | head -n "${2:-10}"
