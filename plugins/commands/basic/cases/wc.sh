wc -l
wc -l fruit.txt
wc -l < fruit.txt
wc fruit.txt
wc < fruit.txt
wc -l a.txt b.txt
echo hi | wc -c
echo 'grüße' | wc -m
echo 'grüße' | LC_ALL=C wc -m
cat fruit.txt | wc
wc -L app.log
wc nonl.txt empty crlf.txt data.bin 'with space.txt'
printf 'one two\n\tthree  日本\r\nlast\xe2\x80\x83word a\x01b \x01 ' > f; wc -Lmw f latin
yes '日本語 ' | head -n 30000 > f; wc -mwL < f; cat f | wc -m; rm f
seq 200000 > big; wc -l big; wc big; rm big
echo in | wc --lines --bytes a.txt -
# known failure: version 9.1 of GNU's does not consume the file here
{ read -r line; wc -c; wc -c; } < a.txt
printf 'a.txt\0b.txt\0' | wc -l --files0-from=-
printf 'a.txt\0b.txt\0' > list; wc --files0-from=list
seq 3 | wc -l /dev/stdin
wc missing a.txt
wc -l src a.txt
wc -x a.txt
touch $'new\nline'; wc -c new*
