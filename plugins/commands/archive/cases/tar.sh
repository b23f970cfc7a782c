tar cf t.tar src && tar tf t.tar | sort; rm t.tar
tar -czf t.tgz src a.txt && mkdir o && tar -xzf t.tgz -C o; rm t.tgz
tar -cf - src | tar -xf - -C docs
tar czf t.tgz -C src . && tar tzf t.tgz | sort; rm t.tgz
tar --exclude='*.py' -cf t.tar src && tar -tf t.tar | sort; rm t.tar
tar cf t.tar src; mkdir o; tar xf t.tar -C o --strip-components=1; rm t.tar
tar cf t.tar run.sh link.txt a.txt data.bin; mkdir o; cd o; tar xf ../t.tar; rm ../t.tar
tar cf t.tar src; tar -xOf t.tar src/main.rs; rm t.tar
mkdir d; seq 9 > d/$(printf 'n%.0s' {1..120}); tar cjf t.tbz d; rm -r d; tar xvf t.tbz; rm t.tbz
tar cf t.tar src a.txt; tar tf t.tar src/util; tar tf t.tar missing; rm t.tar
tar xf a.txt

# Creating. With a fixed owner, the archive has the same bytes as GNU's.
tar --sort=name --owner=0 --group=0 -cvf t.tar src a.txt
tar --sort=name --owner=0 --group=ann:5 --numeric-owner --mtime='2020-01-02 03:04:05' -cf t.tar src link.txt
tar --owner=0 --group=0 -cvvf t.tar a.txt run.sh
# known failure: with -v, the real program says on stderr how it has read the date
tar --owner=0 --group=0 --mtime=@0 -cvvf t.tar a.txt run.sh
n=$(printf 'n%.0s' {1..100}); echo > $n; ln -s $n/$n $n.link; tar --owner=0 --group=0 --mtime=@0 -cf t.tar nn*
touch -d @1 $'a\xff\tb\\'; tar --owner=0 --group=0 -cvf t.tar a?*b?; tar tf t.tar
tar cf - a.txt missing b.txt | tar tf -; echo "${PIPESTATUS[0]}"
tar cvf - a.txt | tar t
tar -c -C src main.rs -C deep x.pyc | tar t
tar -C src -c ../a.txt deep// ./nothing/. | tar t | sort
tar chf - link.txt | tar xOf -
tar -cf - --no-recursion src src/deep | tar tf -
tar -cf - -T list | tar tf - | sort
printf 'a.txt\0b.txt\0' | tar -cf - --null -T - | tar tf -
tar -cf - -T empty | wc -c
tar -cf - --exclude=deep --exclude='src/*.txt' --exclude='.*' src | tar tf - | sort
tar -cf - --exclude=./src --exclude=made . | tar tf - | sort
mkdir src/.git; echo '*.bin' > skip; tar -cf - --exclude-vcs -X skip src | tar tf - | sort
tar -cf t.tar src --exclude='*.py'; echo $?; rm t.tar
cd docs; tar cf t.tar .; tar tf t.tar; rm t.tar
tar caf t.tar.xz a.txt; xz -t t.tar.xz; tar caf t.tgz a.txt; gzip -t t.tgz; rm t.t*
tar -cJf - src | tar -xJf - -C docs
tar --create --gzip --file t.tgz --remove-files src; tar --list --file t.tgz | sort; rm t.tgz
tar --owner=0 --group=0 -cf t.tar a.txt; tar --owner=0 --group=0 -rvf t.tar b.txt; tar --owner=0 --group=0 -rf new.tar a.txt
tar rf made/src.tgz a.txt
tar cf t.tar
tar cf missing/t.tar a.txt

# Listing
tar tvf made/src.tar
tar -tzf made/src.tgz; tar tjf made/src.tbz; tar tJf made/src.txz
for f in made/src.t?z; do tar tf $f | wc -l; done
tar tvf made/odd.tar; tar tvf made/pax.tar --numeric-owner
tar tf made/src.tar --wildcards '*.py' 'src/de*'
tar tf made/src.tar '*.py'
tar tf made/src.tar src/deep/ --exclude='*.pyc'
tar tzf made/src.tar
# known failure: compression is detected on a pipe too, where the real program asks for -z
cat made/src.tgz | tar t
tar tf empty
tar tf missing
head -c 600 made/odd.tar | tar t
# known failure: an archive that ends within a header is an error, and the real program is silent
head -c 3000 made/src.tar | tar t
head -c 100 made/src.tgz | tar tz

# Extracting
tar xvf made/src.tgz -C docs; stat -c %Y docs/src docs/src/deep docs/src/run.sh
tar -C docs -xpf made/odd.tar --no-same-owner
tar -C docs -xf made/pax.tar
tar xvf made/src.tar -C docs --strip-components 2
tar -C docs -xf made/src.tar src/deep src/run.sh missing
tar -C docs -xf made/src.tar --exclude=deep --wildcards 'src/*e*'
tar -xvOf made/src.tar src/run.sh src/tool.py
echo new > src/run.sh; rm src/tool.py; tar xf made/src.tar
echo new > src/run.sh; rm src/tool.py; tar xkf made/src.tar
echo new > src/run.sh; rm src/tool.py; tar xf made/src.tar --skip-old-files
rm src/tool.py; ln -s ../a.txt src/tool.py; tar xf made/src.tar
tar xmf made/src.tar -C docs; [ docs/src/run.sh -nt src/run.sh ]
tar cf - -C src . | tar xf - -C docs --strip-components=1
tar xf made/src.tar -C missing
tar -f made/src.tar
tar -xtf made/src.tar
tar --nonsense -tf made/src.tar 2>&1 | grep -c nonsense
TZ=Asia/Tokyo tar --owner=0 --group=0 --mtime='UTC 2020-01-02 20:00' -cf t.tar a.txt; TZ=America/New_York tar tvf t.tar
TZ=Asia/Tokyo tar --owner=0 --group=0 --mtime='2020-01-02 20:00' -cf t.tar a.txt; tar tvf t.tar
mkdir $'d\xe9' out; echo x > $'d\xe9/f\xe9'; tar c $'d\xe9' | tar xv -C out; gzip -r out; gunzip -r out
