pr -t -2 fruit.txt
pr -t -n a.txt
pr -m -t a.txt b.txt
pr -t -3 -a -s, fruit.txt
pr -l 15 -h Title a.txt
pr -t -o 4 -d a.txt; pr -t latin
pr missing
pr a.txt b.txt empty
seq 130 | pr -2 -l 30 -D %% | tail -n 40
seq 7 | pr -F -l 14 -2 -d -o 3 -D x
seq 7 | pr -t -n -2; seq 7 | pr -t -3; seq 7 | pr -2t -S' | '; pr -t -n:3 -N 8 a.txt
pr -mt -w 40 app.log a.txt; pr -mtn a.txt app.log; pr -mts a.txt fruit.txt
printf 'a b\tc  d          e\nx\n' | pr -2 -t
pr -t -50 a.txt
