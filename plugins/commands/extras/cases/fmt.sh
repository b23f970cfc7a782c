fmt notes.md
# known failure: uutils' weighs the places for a line break differently
fmt -w 20 notes.md
fmt -w 40 app.log
fmt -s -w 30 app.log; printf 'a   b.   c\n' | fmt -u
printf '# one\n# two\ncode\n' | fmt -p '#'
# known failure: uutils' weighs the places for a line break differently
yes 'The quick brown fox jumps over the lazy dog, and then it rests a while.' | head -n 9 | fmt -w 50
fmt latin nonl.txt empty
fmt missing
