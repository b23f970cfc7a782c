join <(printf '1 a\n2 b\n') <(printf '1 x\n3 y\n')
printf '1 a\n2 b\n' > f; printf '1 x\n1 z\n3 y\n' > g; join -a1 -a2 -e - -o 0,1.2,2.2 f g; join -v2 f g
printf 'Lima,PE\nOslo,NO\n' > f; tail -n +2 data.csv | sort -t, -k2,2 | join -t, -1 2 -2 1 - f
join --header -t, data.csv data.csv; join latin latin
join -i <(printf 'A 1\n') <(printf 'a 2')
join a.txt b.txt
join a.txt missing
