ls
ls -a
ls -A
ls -1 src
ls -d */
ls -d . src/*
ls -R src
ls -Ra docs
ls -R
ls -F
ls -p --group-directories-first -I '*.txt'
ls --file-type --hide='[a-d]*'; touch 'x~'; ls -AB -I '*.*'
ls src/*.rs
ls -r src
ls -S a.txt app.log
ls -X src
ls -t a.txt b.txt; ls -tr a.txt b.txt; ls --sort=time a.txt b.txt; ls -U b.txt a.txt
touch f10 f9 f1.5; ls -v f*
ls src docs
ls a.txt missing src
mkdir e; ls e; ls -l e; ls e docs
ls missing
ls ''
ls a.txt/
ls -C; ls -x; ls -m
ls -CF -w 30; ls -x -w 50; ls -m -w 20; ls -C -w 0
touch $'a\tb' 'q"é'; ls -Q; ls -b; ls -N
ls --color=never src; ls --color=auto src; ls --color src
ls -l run.sh | cut -c1-10
ls -go a.txt b.txt
ls -la src | awk 'NR > 1 {print substr($1, 1, 1), $NF}'
ls -l link.txt | awk '{print $1, $5, $(NF-2), $NF}'
ls -lh app.log | awk '{print $5}'
seq 3000 > big; ls -lh big | awk '{print $5}'
for n in 1023 1024 1025 10188 10240 1047553 5000000; do head -c $n /dev/zero > f; ls -lh f; ls -l --si f; ls -l --block-size=M f; done | cut -d' ' -f5; rm f
ls -l a.txt | awk '{print NF, $6, $7, $8}'; touch new; ls -n new | awk '{print NF, length($8)}'
for s in long-iso full-iso iso +%s; do ls -go --time-style=$s a.txt; done; TZ=Asia/Tokyo ls -go --full-time b.txt
ls -l docs | head -n 1; ls -s a.txt empty; ls -sh docs
ln -s src s; ls s; ls -d s; ls -F s; ls -l s | awk '{print $NF}'; ls -FH s; ls -lF s link.txt | awk '{print $NF}'
ln -s nowhere dangling; ls dangling; ls -L dangling
ls -goL link.txt
ln -s .. src/util/up; ls -RL src
ls /dev/null
ls --sort=x
ls -y
TERM=xterm ls --color=auto src; TERM=dumb ls --color=always src; TIME_STYLE=long-iso ls -go a.txt
# known failure: colors are refused
TERM=xterm ls --color=always src
# known failure: QUOTING_STYLE and the variables for a block's size are refused
QUOTING_STYLE=c ls src
n=$'d\xe9'; mkdir $n; echo x > $n/$n; ln -s $n $n/l; mv $n/$n $n/b$n; ls -R $n; readlink $n/l; cp -r $n c; truncate -s 1 c/b$n; rm $n/*; rmdir $n
