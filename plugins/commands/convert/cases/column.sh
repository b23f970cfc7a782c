printf 'a b c\n\nlonger \t x\n é 日本 z w\n' | column -t
column -t -s, data.csv
column -s, -t -o ' | ' < data.csv
column -t -s, -N A,B,C,D -R 1,C data.csv
head -n 3 data.csv | column -t -s, -R 3
column -t -L -s ',o' data.csv
printf 'a\tb c\nlong\td' | column -t -s $'\t'
column -t latin1.txt a.txt; column -t crlf.txt; column -t empty
seq 30 | column; seq 31 | column -x -c 40; COLUMNS=20 column a.txt
seq 9999990 10000010 | column; column -c 4 a.txt
column missing
# known failure: a missing file is an error, and the real program exits with 0 after a table
column -t missing a.txt
column -R 1 a.txt
column --nonsense
