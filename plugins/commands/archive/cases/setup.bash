mkdir -p docs src/deep src/nothing made
printf 'one\ntwo\nthree\nfour\n' > a.txt
printf 'one\nthree\nfour\nfive\n' > b.txt
printf '10:00:01 INFO start\n10:00:05 ERROR failed\n10:01:00 INFO caf\xc3\xa9\n' > app.log
printf '\x89PNG\r\n\x00\xff\xfe\x80tail' > data.bin
printf '#!/usr/bin/env bash\necho hi\n' > run.sh
printf 'src/run.sh\nsrc/deep\n' > list
: > empty
ln -s a.txt link.txt
seq 0 2999 > src/numbers.txt
printf "$(printf '\\%o' {0..255})" > src/all.bin
: > src/empty
echo 'echo hi' > src/run.sh
echo 'fn main() {}' > src/main.rs
echo 'pass' > src/tool.py
echo dot > src/.hidden
echo unicode > 'src/deep/é 日.md'
echo cache > src/deep/x.pyc
ln -s run.sh src/link
chmod 755 run.sh
chmod 750 src/run.sh
chmod 700 src/deep
# An odd second, which a zip file's own time can't hold.
find . -exec touch -h -d @1700000001 {} +

# What the real programs have written.
tar --sort=name -cf made/src.tar src
tar --sort=name -czf made/src.tgz src
tar --sort=name -cjf made/src.tbz src
tar --sort=name -cJf made/src.txz src
long=$(printf 'n%.0s' {1..120})
ln a.txt hard
ln -s "$long" "$long.link"
truncate -s 20K sparse
echo end >> sparse
tar -Scf made/odd.tar a.txt hard "$long.link" sparse
tar --format=pax --pax-option=comment=global -cf made/pax.tar a.txt "$long.link" 'src/deep/é 日.md'
rm hard "$long.link" sparse
for program in gzip bzip2 xz; do "$program" -k app.log; done
mv app.log.* made
zip -qry made/a.zip src
zip -qr -fz -X made/big.zip src/deep src/numbers.txt
zip -q - src/numbers.txt src/run.sh | cat > made/streamed.zip
