gzip -c app.log | gunzip
gzip a.txt; ls a.*; gzip -d a.txt.gz
cat data.bin | tee copy.bin | gzip | gunzip | tail -c 9 | od -An -tx1
gzip -c data.bin | gzip -d | cmp - data.bin
gzip < empty | gzip -dc | wc -c
gzip -9 run.sh; ls run.*; stat -c '%a %Y' run.sh.gz; gzip --decompress run.sh.gz; stat -c %Y run.sh
gzip -k1 a.txt b.txt; gzip -t a.txt.gz b.txt.gz; cat a.txt.gz b.txt.gz | gzip -d; rm ./*.gz
echo old > a.txt.gz; gzip a.txt; echo $?; gzip -f a.txt; gzip -d a.txt.gz
gzip made/app.log.gz
gzip src
gzip link.txt
gzip missing a.txt; echo $?; gzip -d a.txt.gz
gzip -dc a.txt
gzip -dcf a.txt made/app.log.gz
gzip -d < empty
head -c 40 made/app.log.gz > cut.gz; gzip -t cut.gz; echo $?; gzip -d cut.gz
{ cat made/app.log.gz; echo garbage; } | gzip -d > /dev/null
cp made/app.log.gz log; gzip -d log
gzip -v < a.txt | gzip -d
gzip --nonsense
gzip -c a.txt | head -c 16 | od -An -tx1; gzip -9n < a.txt | head -c 10 | od -An -tx1
gzip -l made/app.log.gz; gzip -l made/app.log.gz made/src.tgz
rm src/link; gzip -r src; find src | sort; gzip -dr src
gzip -S .zz a.txt; ls a.*; gzip -d -S .zz a.txt.zz
gzip -q src
{ head -c -8 made/app.log.gz; printf 12345678; } | gzip -t
