xz -c data.bin | xz -d | cmp - data.bin
xz < empty | xz -dc | wc -c
xz -9 run.sh; ls run.*; stat -c '%a %Y' run.sh.xz; xz --decompress run.sh.xz; stat -c %Y run.sh
xz -k1 a.txt b.txt; xz -t a.txt.xz b.txt.xz; cat a.txt.xz b.txt.xz | xz -d; rm ./*.xz
echo old > a.txt.xz; xz a.txt; echo $?; xz -f a.txt; xz -d a.txt.xz
xz made/app.log.xz
xz src
xz link.txt
xz missing a.txt; echo $?; xz -d a.txt.xz
xz -dc a.txt
xz -dcf a.txt made/app.log.xz
xz -d < empty
head -c 40 made/app.log.xz > cut.xz; xz -t cut.xz; echo $?; xz -d cut.xz
{ cat made/app.log.xz; echo garbage; } | xz -d > /dev/null
cp made/app.log.xz log; xz -d log
xz -v < a.txt | xz -d
xz --nonsense
echo hi | xz | xz -d; echo hi | bzip2 | bunzip2
xz -T0 -9e -c src/numbers.txt | xz -d | tail -n 1
