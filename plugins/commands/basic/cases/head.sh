head -3 fruit.txt
seq 20 | head
head -n -2 fruit.txt
head -c 7 fruit.txt
head -n 1 a.txt b.txt
head -n 0 a.txt
head -c 0 a.txt; head -n -0 nonl.txt; head -n +1 a.txt; head --lines=2 a.txt; head -5c a.txt
head -c 1K /dev/urandom | wc -c
head -c 10000000 /dev/zero | wc -c
head -c -3 nonl.txt
head -n -1 nonl.txt
head -n 5 nonl.txt empty data.bin
head -n 1 crlf.txt latin
head -q -n1 a.txt b.txt missing
echo in | head -v -n 1
head -n2 <(seq 5)
printf 'a\0b\nc\0d' | head -z -n 2
seq 100000 > big; head -n 50000 big | tail -n 1; rm big
seq 100000 | head -n -70000 | tail -n 1; seq 100000 | head -c -500000 | tail -n 1
{ head -n 1; echo -; cat; } < a.txt
{ head -n -1; echo -; cat; } < a.txt
cat a.txt | { head -c 2; echo -; cat; }
seq 1000000000 | head -n 2
head -n 99999999999 a.txt
head src
head -n x a.txt
head -n
