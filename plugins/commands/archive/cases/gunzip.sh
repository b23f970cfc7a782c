gunzip made/app.log.gz
gunzip -k made/src.tgz
gunzip -c made/app.log.gz; gunzip < made/app.log.gz
cp a.txt a.gz; gunzip a.gz
gunzip made/app.log
