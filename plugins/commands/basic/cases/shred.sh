shred -u a.txt
shred -x -n 1 -z a.txt
shred -x a.txt; wc -c < a.txt; grep -c three a.txt; rm a.txt
shred missing
shred -x --random-source=/dev/zero a.txt
