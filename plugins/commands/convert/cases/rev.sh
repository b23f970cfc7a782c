rev a.txt
echo src/a/b.txt | rev | cut -d/ -f1 | rev
rev utf8.txt empty crlf.txt
rev missing a.txt
# known failure: bytes that are not UTF-8 are kept, and the real program stops at them
rev latin1.txt
rev -x
