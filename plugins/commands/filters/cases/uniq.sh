sort fruit.txt | uniq
sort fruit.txt | uniq -c | sort -rn
sort fruit.txt | uniq -d
sort fruit.txt | uniq -u
sort fruit.txt | uniq -D; sort fruit.txt | uniq --group
uniq -i <(printf 'a\nA\n')
uniq -w1 -c <(printf 'ab\nac\n')
uniq -f1 <(printf '1 a\n2 a\n')
printf 'xa\nya\nyb' | uniq -s1 -c
cat latin latin | sort | uniq -c; uniq data.bin; uniq crlf.txt; uniq empty
printf 'a\0a\0b' | uniq -z
uniq a.txt out
uniq missing
uniq -cD a.txt
uniq -x
