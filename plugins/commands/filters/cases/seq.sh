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
seq -w 007 9; seq -w .5 .25 1; seq -0 1; seq -s '' 3; seq 5 -1.5 0.4
seq -f %.0f 0.5 12 12; seq -f 'a%+e%%' 2; seq -f %g 999999 1000001
seq inf | head -n 2
seq -f %d 3
# known failure: a digit that depends on the rounding errors of 80-bit floats is refused
seq -f %.1f 0.05 0.1 0.3
seq 0x10 17
seq -w 0x8 0xA; seq -0x1 1
