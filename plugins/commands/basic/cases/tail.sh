tail -2 fruit.txt
seq 20 | tail
tail -n +3 fruit.txt
tail +3 fruit.txt
tail -c 4 fruit.txt
tail -c +4 a.txt; tail -n +0 a.txt; tail -n +9 a.txt; tail -n -1 a.txt; tail -n 0 a.txt; tail -c 99 a.txt
tail -q -n1 a.txt b.txt
tail -n 1 a.txt missing empty nonl.txt
tail -n 1 < nonl.txt; cat nonl.txt | tail -n 1; cat empty | tail
printf '\n\n\n' > f; tail -n 2 f; cat f | tail -n 2
tail -n 2 data.bin latin crlf.txt
cat data.bin data.bin | head -c 20 | tail -c 12 > part.bin
echo in | tail -v
printf 'a\0b\nc\0d' | tail -z -n 2
seq 200000 | tail -1
seq 100000 > big; tail -n 70000 big | head -n 1; cat big | tail -n 70000 | head -n 1; tail -c 100K big | head -n 2; rm big
{ read -r line; tail -n 9; cat; } < a.txt
echo in | tail -f
timeout 0.3 tail -f -n 1 a.txt
(sleep 0.3; echo more >> a.txt) & tail -s 0.05 --pid=$! -f -n 1 a.txt b.txt
(sleep 0.3; echo new > later; sleep 0.3) & tail -s 0.05 --pid=$! -F later; true
(sleep 0.3; : > a.txt; sleep 0.3; echo x >> a.txt) & tail -s 0.05 --pid=$! -f -n 1 a.txt
tail -f missing
tail src
tail -n x a.txt
