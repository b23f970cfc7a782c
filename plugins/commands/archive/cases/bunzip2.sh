bunzip2 made/app.log.bz2
bunzip2 -k made/src.tbz
bunzip2 -c made/app.log.bz2; bunzip2 < made/app.log.bz2
cp a.txt a.bz2; bunzip2 a.bz2
