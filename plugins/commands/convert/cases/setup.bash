printf 'one\ntwo\nthree\nfour\n' > a.txt
printf 'name,city,age\nann,Oslo,31\nbob,,25\n\ncy,日本,140,\n' > data.csv
printf 'héllo “q” – € ß ﬁ … 日 © 😀\n' > utf8.txt
printf 'caf\xe9 \x80\n' > latin1.txt
printf 'one\r\ntwo' > crlf.txt
printf '$A ${A} $B ${B}x $Bx $UNSET $1 $ ${A:-d} ${A $$A \\$A $_a\xff\n$A' > template
printf "$(printf '\\%o' {0..255})" > bytes
: > empty
