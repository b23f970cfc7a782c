fmt notes.md
fmt -w 20 notes.md
fmt -w 40 app.log
fmt -s -w 30 app.log; printf 'a   b.   c\n' | fmt -u
printf '# one\n# two\ncode\n' | fmt -p '#'
yes 'The quick brown fox jumps over the lazy dog, and then it rests a while.' | head -n 9 | fmt -w 50
fmt latin nonl.txt empty
fmt missing
printf 'tag one two three four five six\n' | fmt -t -w 15; printf '  a b\nc d\ne f\n' | fmt -10 -c
printf '\tone two\n\tthree\n' | fmt -g 10; echo 'grüße grüße grüße' | fmt -w 13
# known failure: a paragraph of over 998 words is refused
seq 1200 | fmt
