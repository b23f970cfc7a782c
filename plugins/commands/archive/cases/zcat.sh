zcat made/app.log.gz - < made/app.log.gz
zcat made/src.tgz | tar t
zcat a.txt
zcat missing made/app.log.gz
gzip -c data.bin | zcat | cmp - data.bin
zcat -f a.txt made/app.log.gz
{ cat made/app.log.gz; head -c 100 /dev/zero; } | zcat
