tac a.txt
tac nonl.txt empty crlf.txt latin
cat data.bin | tac
printf '\n\na\n\n' | tac
printf 'a,b,c' | tac -s ,; printf 'a--b---c--' | tac -s --
printf ',a,b,c' | tac -b -s ,; tac -b a.txt
seq 100000 > big; tac big | tac | cmp - big; rm big
seq 1500000 | TMPDIR=. tac | head -n 2
tac missing a.txt
tac src
# known failure: there are no regular expressions in this group
printf 'a1b2c' | tac -r -s '[0-9]'
