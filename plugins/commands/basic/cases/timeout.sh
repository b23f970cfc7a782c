timeout 0.05 sleep 5; echo $?
timeout 0.2 bash -c 'while :; do :; done'; echo $?
timeout 0.5 bash -c 'echo partial; echo w > f; sleep 5'; echo $?
timeout 0.3 bash -c 'sleep 30; echo late' | cat
echo in | timeout 5 cat
timeout 5 false
timeout 1m bash -c 'exit 7'
timeout 0 sleep 0.05
timeout 5 cat -n a.txt
timeout -s INT 0.05 sleep 5
timeout --signal=SIGHUP --preserve-status 0.05 sleep 5
timeout -s 15 --preserve-status 0.05 sleep 5
timeout --foreground -s KILL 0.05 sleep 5
timeout --foreground -k 0.1 0.4 bash -c 'trap "" TERM; while :; do :; done'
timeout -v 0.05 sleep 5
timeout 5 nosuchcommand
timeout 5 ./a.txt
timeout x sleep 1
timeout -s NONE 1 sleep 1
timeout 5
