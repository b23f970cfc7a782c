fold -w 4 a.txt
fold -s -w 12 notes.md
fold -b -w 3 latin data.bin nonl.txt empty
printf 'a\tb\tc\n' | fold -w 9; fold -w 3 crlf.txt latin
echo abc | fold -w1
echo grüße | fold -w 3
fold -w 0 a.txt
fold missing
