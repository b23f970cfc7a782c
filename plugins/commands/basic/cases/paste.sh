paste -d, a.txt b.txt
paste -sd+ numbers.txt
paste a.txt fruit.txt nonl.txt empty
cat fruit.txt | paste - - -
paste -s -d ',\n' fruit.txt; paste -d '\0' a.txt b.txt; paste -s a.txt empty b.txt
paste latin crlf.txt
seq 50000 | paste - - | tail -n 1
paste missing a.txt
paste -d '' a.txt b.txt; printf 'a\0b' | paste -z - a.txt; paste -d '\t|' a.txt - b.txt - < fruit.txt
