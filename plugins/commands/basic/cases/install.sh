install -D -m 755 a.txt bin/x
install a.txt b.txt docs
install -m 600 run.sh b.txt; install -m u=rw,go=r run.sh c
install -d a/b/c; install -d -m 700 x/y docs
install -Dv -t out/bin a.txt
install -p a.txt c; date -r c
install -b a.txt b.txt; install b.txt link.txt
install -m 644 /dev/null new
install src x
install a.txt a.txt
install a.txt missing/x
install
