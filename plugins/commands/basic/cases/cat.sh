cat a.txt b.txt
cat 'with space.txt' link.txt empty nonl.txt
cat data.bin | cat > copy.bin
cat data.bin latin crlf.txt
echo in | cat a.txt - b.txt -
cat < a.txt
cat -n a.txt
cat -n nonl.txt a.txt empty
cat -b notes.md; cat -nb notes.md
cat -s <(printf 'a\n\n\n\nb\n')
printf '\n\n\na\n\n' > f; cat -sn f f
cat -A crlf.txt
cat -E crlf.txt nonl.txt
printf 'a\tb\x01\x7f\x89\xe9\xff\n' > f; cat -A f; cat -v f; cat -T f; cat -e f; cat -t f; cat -u f
seq 50000 | cat -n | tail -n 2
cat missing
cat src
cat a.txt missing b.txt 2>&1
cat a.txt >> a.txt
cat b.txt a.txt > a.txt
cat a.txt > a.txt
printf '1\n2\n' | { cat; cat; }
yes | cat | head -n 1
cat /dev/null /dev/stdin < a.txt
cat -- -n
cat -x
