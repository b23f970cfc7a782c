[ "$(hostname)" = "$(uname -n)" ] && echo same
hostname | wc -l
hostname --nonsense 2>&1 | grep -c nonsense; echo "${PIPESTATUS[0]}"
