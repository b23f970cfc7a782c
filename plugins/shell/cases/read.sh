read a b <<< '  1  2  3  '; echo "[$a][$b]"; read <<< '  x  '; echo "[$REPLY]"; read a b c <<< 1; echo "[$b]"
read a b <<< 'x\ y z\\ \⏎w'; echo "[$a][$b]"; read -r a b <<< 'x\ y'; echo "[$a][$b]"
for l in a:b a:b: a:b:: a::b ' a : b ' :a; do IFS=: read x y <<< "$l"; echo "[$x][$y]"; IFS=': ' read -a v <<< "$l"; echo ${#v[@]}; done
while read l; do echo "$l"; done < nonl.txt; echo "[$l]"; read l < crlf.txt; echo ${#l}
printf 'a b\0c\0' | while IFS= read -rd '' x; do echo "[$x]"; done; read -d , x < data.csv; echo $x
{ read -n 2 a; read -n 9 b; read -N 5 c; cat; } < a.txt; echo "[$a][$b][$c]"; read -n 1 x <<< éa; echo $x
sleep 0.3 | { read -t 0.05 x; echo $?; }; read -t 0 < a.txt; echo $?; read -t x
read -p prompt -s x < a.txt; echo $x; read 1a < a.txt; read -u 9; read -z
read -r x < data.bin; printf %s "$x" | od -An -tx1
seq 10000 | { while read -r n; do ((s += n)); done; echo $s; }
mapfile l < nonl.txt; declare -p l; mapfile -t -s 1 -n 2 < a.txt; declare -p MAPFILE; readarray -t -O 5 l < crlf.txt; echo ${!l[@]}
mapfile -d '' l < <(printf 'a\0b c\0'); declare -p l; mapfile -t -d , l <<< 'a,b'; declare -p l; mapfile -t -C echo -c 2 l < a.txt
