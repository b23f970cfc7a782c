cat a.txt | xargs
cat a.txt | xargs -n2 echo
cat a.txt | xargs -I{} echo '<{}>'
printf '' | xargs -r echo none
printf 'a b\nc\n' | xargs -d '\n' printf '[%s]'
echo x y | xargs -P4 -n1 touch
echo missing | xargs cat
readlink -f link.txt | xargs basename
xargs -a a.txt -L1 echo
find src -name '*.py' | xargs grep -l nothing; echo $?

# Items
printf 'a "b c" d\\ e \x27\x27 f\n\ng  \nh\n  i j \n' | xargs printf '[%s]'
printf 'a "b c"\n\ng  \nh\n  i j \n' | xargs -L1 echo
printf 'a "b c" d\\ e\n\ng  \n  i j' | xargs -I{} echo '<{}>' {}{}
xargs printf '[%s]' < crlf.txt; xargs < nonl.txt
printf 'caf\xe9 x\n' | xargs -n1
printf 'a\0\0b c\n\0' | xargs -0 printf '[%s]'
printf 'a\0b c' | xargs
printf 'a,b c,d\n' | xargs -d, -n1; printf 'a=b' | xargs -d= -n1; printf 'a\tb' | xargs -d '\x09' -n1
find odd -type f -print0 | sort -z | xargs -0 -I % wc -c %
echo a _ b | xargs -E _; echo a _ b | xargs
echo "a it's" | xargs
xargs echo none < empty; xargs -I{} echo none < empty; echo ' ' | xargs -r echo none

# Batches
seq 7 | xargs -n3; seq 5 | xargs -L2 echo x; seq 2 | xargs -l; seq 2 | xargs -i echo {}.
seq 100000 | xargs | wc -lw
seq 10 | xargs -s 12
seq 10 | xargs -s 12 -n5 -x
echo a aaaaaaaaaa | xargs -s 10
echo a b | xargs -I{} -n1 echo {} x
echo a b | xargs -n1 -I{} echo {} x
printf '%s\0' a 'b c' '' "it's" '$x' | xargs -0t -n3 true 2>&1
echo -n x | xargs --max-args=1 --no-run-if-empty -- echo -n

# Processes
echo a | xargs sh -c 'cat; echo $0'; echo in | xargs -a a.txt sh -c cat
echo x y | xargs ./run.sh
yes | xargs -n2 2> /dev/null | head -n 2
seq 20 | xargs -P0 -n1 | sort -n
echo a b | xargs -P2 -n1 sh -c 'touch $0; until [ -e a ] && [ -e b ]; do sleep 0.01; done'
seq 3 | xargs -n1 sh -c 'echo $0; [ $0 != 2 ]'
seq 3 | xargs -n1 sh -c 'echo $0; exit 255'
seq 3 | xargs -n1 sh -c 'echo $0; kill $$'
echo a | xargs ./a.txt
echo a | xargs nosuchcommand
xargs -a missing
xargs -n0
xargs -d ab
xargs --nosuch
