csplit a.txt 3
csplit -s -f part -b %d.log app.log /INFO/ '{*}'
csplit -z notes.md '/^$/+1' '{1}'
csplit a.txt %three%
csplit latin 2; csplit -f c crlf.txt 2; csplit -f n nonl.txt 2
csplit app.log '/ERROR\|WARN/' '{*}'
csplit a.txt '/o+/'
csplit a.txt /nothing/
csplit missing 1
seq 20 | csplit -n 3 - 5 '{2}' /18/-1
seq 9 | csplit -k - 4 '{*}'
seq 9 | csplit --suppress-matched - '/[36]/' '{*}'
seq 9 | csplit - 3 /3/ %5%+1 /8/+2
seq 9 | csplit -z - /./ '{*}'
csplit a.txt /one/-1
csplit a.txt 9
csplit a.txt 3 2
csplit a.txt '/\(/'
csplit -b %s a.txt 2
