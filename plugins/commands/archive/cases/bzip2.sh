bzip2 -c data.bin | bzip2 -d | cmp - data.bin
bzip2 < empty | bzip2 -dc | wc -c
bzip2 -9 run.sh; ls run.*; stat -c '%a %Y' run.sh.bz2; bzip2 --decompress run.sh.bz2; stat -c %Y run.sh
bzip2 -k1 a.txt b.txt; bzip2 -t a.txt.bz2 b.txt.bz2; cat a.txt.bz2 b.txt.bz2 | bzip2 -d; rm ./*.bz2
echo old > a.txt.bz2; bzip2 a.txt; echo $?; bzip2 -f a.txt; bzip2 -d a.txt.bz2
bzip2 made/app.log.bz2
bzip2 src
bzip2 link.txt
bzip2 missing a.txt; echo $?; bzip2 -d a.txt.bz2
bzip2 -dc a.txt
bzip2 -dcf a.txt made/app.log.bz2
bzip2 -d < empty
head -c 40 made/app.log.bz2 > cut.bz2; bzip2 -t cut.bz2; echo $?; bzip2 -d cut.bz2
{ cat made/app.log.bz2; echo garbage; } | bzip2 -d > /dev/null
cp made/app.log.bz2 log; bzip2 -d log
bzip2 -v < a.txt | bzip2 -d
bzip2 --nonsense
bzip2 -c src/numbers.txt > n.bz2
