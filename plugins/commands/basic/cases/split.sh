split -l 2 fruit.txt part_
split -b 4 data.bin p; cat pa? | cmp - data.bin
split -d -a 3 --additional-suffix=.txt -l 3 a.txt p
cat a.txt | split -l 1 --verbose - p
split -n 2 app.log p; split -n l/2 app.log q; split -n r/2 app.log r; split -n l/2/3 app.log
split -C 10 a.txt; split empty e; split -l 1 latin l; split -l 1 nonl.txt n
cp a.txt xaa; split -l 1 xaa
split -l 2 --filter='wc -l' a.txt
split -l 0 a.txt
split missing
seq 2500 | split; seq 5 | split -2 - p
seq 95 | split -d -l 1; seq 3 | split -l 1 --numeric-suffixes=9 - n; seq 12 | split -x -l 1 - h
seq 30 | split -a 1 -l 1
split -C 4 a.txt; split -C 100 app.log l; split -t , -l 4 data.csv c
split -n 12 nonl.txt; split -e -n l/5 nonl.txt l; split -n r/3 nonl.txt r; split -n 2/3 a.txt; split -n r/2/3 fruit.txt
seq 100000 | split -l 40000 --filter='echo $FILE; head -n 1'
split -l 1 -b 1 a.txt
split a.txt missing/x
