yes | head -3
yes ab | head -n 50000 | wc -c
yes a b | head -n 2; yes '' | head -n 2
yes | head -n 1; echo "${PIPESTATUS[0]}"
yes $'\xe9' | head -n 1
