nl notes.md
nl -ba notes.md
nl -b a -w 3 -s ': ' a.txt | sed -n 2,3p
nl -nrz -w4 a.txt; nl -n ln a.txt; nl -bn a.txt
nl -v 0 -i 10 a.txt b.txt; nl -v -2 -nrz a.txt
nl nonl.txt empty crlf.txt latin data.bin
cat a.txt | nl -w1 -s ''
printf 'a\n\n\n\n\n\nb\n' | nl -ba -l2
printf 'a\n\\:\\:\\:\nh\n\\:\\:\nb\n\\:\nf\n' > f; nl f; nl -p -ha -fa f; nl -d '' f
printf 'a\n@:@:\nb\n' | nl -d @
yes | nl | head -1
nl missing a.txt
nl -w 0 a.txt
nl -bx a.txt
# known failure: there are no regular expressions in this group
nl -bp^t a.txt
