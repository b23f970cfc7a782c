cp a.txt c.txt
cp a.txt b.txt docs/
cp -r src copy
cp -r src/. docs
cp -a src docs
cp src copy
cp run.sh again.sh; cp run.sh b.txt; cp -p run.sh empty
chmod 666 a.txt; chmod 777 docs; cp a.txt masked; cp -p a.txt kept; cp -r docs d1; cp -a docs d2
cp --no-preserve=mode run.sh plain; cp --preserve=timestamps a.txt c.txt; date -r c.txt
cp -n a.txt b.txt
echo n | cp -i a.txt b.txt; echo y | cp -i a.txt empty
cp data.bin copy.bin
seq 100000 > big; cp big copy; cmp big copy; rm big copy
cp -t docs a.txt
cp -v a.txt c.txt; cp -rv docs new
cp -rT src docs
cp -T a.txt docs
cp --parents src/util/io.rs docs
touch -d 2020-01-02 a.txt; cp -p a.txt c.txt; date -u -r c.txt +%F
touch -d 2020-01-02 docs; cp -a docs new; date -r new
cp -u a.txt b.txt; cp -u b.txt a.txt; cp -u b.txt new
cp -bv a.txt b.txt; cp --backup=numbered a.txt empty; cp -b b.txt empty; cp -S .bak a.txt latin
cp a.txt a.txt~; echo x >> a.txt~; cp -b a.txt~ a.txt
cp -s a.txt l; cp -f --reflink=auto b.txt c.txt
cp --remove-destination b.txt link.txt
cp a.txt a.txt
cp a.txt .
cp a.txt missing/
cp a.txt ''
cp missing a.txt docs
cp link.txt plain; cp -P link.txt kept; cp -r link.txt also
ln -s ../a.txt docs/l; cp -r docs d1; cp -rL docs d2; cp -r docs/. d1
cp -a link.txt a.txt; cp link.txt a.txt; cp a.txt link.txt
cp b.txt link.txt
ln -s nowhere dangling; cp a.txt dangling; cp dangling x
cp /dev/null a.txt; cp <(echo x) made; chmod 644 made
cp a.txt /dev/stdout; cp a.txt /dev/null
cp -r src docs/ && cp -r src docs/ && cp -r src/ other
cp a.txt b.txt empty
cp -r src a.txt
echo x > docs/lib.rs; mkdir e; cp src/lib.rs docs/lib.rs e
cp -r src src/inside; echo $?; rm -rf src/inside
ln -s src s; cp -r src s/util; echo $?; rm -rf src/util/src
ln -s .. src/util/up; cp -rL src new; echo $?
cp a.txt
cp
# known failure: a sandbox has no hard links
cp -l a.txt hard
chmod 444 a.txt; cp a.txt c.txt; cp /dev/stdin d.txt < b.txt; chmod 644 d.txt; chmod 600 empty; cp b.txt empty
