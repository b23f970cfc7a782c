cmp a.txt b.txt
cmp -s a.txt a.txt; echo $?
cmp --silent a.txt b.txt
cmp -s a.txt missing
cmp a.txt missing
cmp a.txt src
base64 data.bin | base64 -d | cmp - data.bin
cmp data.bin < data.bin
cmp -b a.txt latin1.txt
cmp -l a.txt b.txt
cmp -bl data.bin latin1.txt
cmp -l <(echo abc) <(echo abd)
head -c 4 a.txt | cmp - a.txt 2>&1; head -c 5 a.txt | cmp a.txt - 2>&1; cmp empty a.txt 2>&1
cmp -n 5 a.txt b.txt && cmp -n 1K a.txt b.txt
cmp -i 8:4 -n 11 a.txt b.txt; cmp a.txt b.txt 8 4
cmp <(seq 50000) <(seq 50000 | sed 40000d) | cut -d ' ' -f 3-
cmp -ls a.txt b.txt
cmp
