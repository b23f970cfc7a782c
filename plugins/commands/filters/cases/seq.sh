seq 3
seq -s, 2 2 10
seq -w 8 10
seq 5 -2 -3
seq -f 'f%03g.txt' 3
seq -f %.2f 1 0.5 2
seq 0 0.1 0.3
seq -w -1 1
seq 3 1
seq 1e2 1e2 3e2; seq 99999999999999999999 100000000000000000001
seq 200000 | tail -1
seq 1000000000 | head -n 2
seq x
seq 1 0 2
seq
