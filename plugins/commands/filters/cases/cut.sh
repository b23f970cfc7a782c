cut -d, -f1,3 data.csv
cut -c1-3 fruit.txt
cut -d' ' -f3- app.log
cut -d, --complement -f2 data.csv
cut -d, -f1,2 --output-delimiter=: data.csv
cut -s -d, -f1 a.txt
cut -d, -f2 a.txt data.csv
cut -d, -f3,1,1-2,9 data.csv; cut -d, -f-2 data.csv; cut -d, -f7 data.csv
cut -d= -f2 app.log; cut -d '=' -f 1 app.log
printf 'a\tb\t\td\n' | cut -f2,3-
cut -b2,4- latin data.bin crlf.txt nonl.txt empty
cut -b1,2,4-5 --output-delimiter=: fruit.txt; cut --complement -c2-3 fruit.txt
echo grüße | cut -c1-3
cut -d $'\xe9' -f2 latin
printf 'a,b\0c,d' | cut -z -d, -f2
cut -d $'\n' -f2 a.txt
seq 50000 | cut -c2- | tail -n 1
yes | cut -c1 | nl | head -1
cut -f1 missing a.txt
cut -f1 src
cut a.txt
cut -f0 a.txt
cut -f3-1 a.txt
cut -d ab -f1 a.txt
cut -d, -c1 a.txt
# known failure: with -z, GNU's leaves out the NUL if the input ends with a line's only delimiter
printf 'a,' | cut -z -d, -f2
