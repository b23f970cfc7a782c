xxd h
xxd < data.bin; xxd empty
xxd -l 10 h; xxd -l0x4 -s 2 h; xxd -s -3 h; xxd -s 100 h
echo abcdef | xxd -s 2 -len 2
xxd -g 3 -c 7 -u h; xxd -g0 h; xxd -g1 -c8 -d -o 100 h
xxd -b h; xxd -b -g 2 -c 4 h
xxd -e h; xxd -e -g 8 h
xxd -p long.txt; xxd -ps -c 4 -u h; xxd -p -c 0 long.txt; xxd -p empty
xxd -i h; xxd -i < h; xxd -i -c 4 -u code/main.c; xxd -i empty; xxd -i -n 1st h
for n in 16 32 48 64 80 100; do head -c $n /dev/zero | xxd -a; done
for n in 16 32 48 64; do { head -c $n /dev/zero; echo; } | xxd -a; done
xxd data.bin | xxd -r | cmp - data.bin; xxd -g1 -c 20 long.txt | xxd -r -c 20 | cmp - long.txt
printf 'cafe babe\n' | xxd | xxd -r
echo '68 65 6C6c 6f 0a' | xxd -r -p; echo '0x68,0x69' | xxd -r -p; echo '6 8 6' | xxd -r -p
echo '2: 5858' | xxd -r - h
echo '10: 41' | xxd -r | xxd
xxd h dump; xxd -r dump back
xxd missing
echo a | xxd -s -1
xxd -c 300 h
xxd -z h
