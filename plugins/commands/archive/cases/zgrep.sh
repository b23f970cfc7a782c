gzip -k app.log && zcat app.log.gz | wc -l && zgrep -c ERROR app.log.gz; rm app.log.gz
zgrep -in error made/app.log.gz app.log a.txt
zgrep -h -e one -e café made/app.log.gz a.txt
zgrep -H -A1 ERROR made/app.log.gz
zgrep -l INFO made/app.log.gz a.txt; zgrep -L INFO made/app.log.gz a.txt
zgrep -E -o --max-count=1 '[0-9]+:[0-9]+' < made/app.log.gz
seq 100000 | gzip | zgrep -m1 7
zgrep nothing made/app.log.gz
zgrep INFO missing made/app.log.gz
zgrep -r INFO made
zgrep
