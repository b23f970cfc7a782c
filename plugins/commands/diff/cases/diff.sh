diff a.txt b.txt
diff -u a.txt b.txt | tail -n +3
diff a.txt a.txt
diff -q a.txt b.txt
diff <(sort a.txt) <(sort b.txt)
sed 's/helper/aid/' src/lib.rs | diff src/lib.rs -
cp -r src new; echo x >> new/lib.rs; touch new/added; rm new/main.rs; diff -r src new
cp -r src new; echo x >> new/lib.rs; echo y > new/added; diff -rq src new
cp -r src new; echo y > new/added; diff -ruN src new | grep -v '^[-+][-+][-+]'
diff -U0 a.txt b.txt | tail -n +3
diff -u --label old --label new nonl.txt <(printf 'start\nend\n')
diff -w <(echo 'a  b') <(echo 'ab ')
diff -b <(echo 'a  b') <(echo 'a b ')
diff -i <(echo a) <(echo A)
diff --strip-trailing-cr crlf.txt <(printf 'one\ntwo\n')
diff data.bin a.txt
diff a.txt missing
diff <(seq 20000) <(seq 20000 | sed '7000d')
diff -u <(seq 40) <(seq 40 | sed '5s/$/x/;30d') | tail -n +3
diff -u <(printf 'a\nb\n') empty | tail -n +3
diff empty a.txt
diff -s a.txt link.txt
diff -B <(printf 'a\n\nb\n') <(printf 'a\nb\n')
cp a.txt docs; echo x >> a.txt; diff docs a.txt
cp -r src new; echo x > new/util/io.rs; diff src new; diff -r -x util src new
printf 'abc' > x; printf 'abd' > y; diff x y
echo new > f; diff -u --label a --label b /dev/null f
diff -u a.txt b.txt
diff -c a.txt b.txt
LC_ALL=C diff -C1 a.txt nonl.txt
diff --unified=1 f <(sed 5d f) | tail -n +3
diff -u 'with space.txt' latin1.txt
diff -u crlf.txt a.txt
diff -Nu missing a.txt
diff -N missing absent
diff -up -L a -L b <(cat src/*.rs f) <(cat src/*.rs f | sed 's/^7/x/')
diff -p -L a -L b <(cat src/*.rs f) <(cat src/*.rs f | sed 's/^7/x/')
diff -y a.txt b.txt
diff -y -W 40 <(printf 'a\nb\n') <(printf 'a\nc\n')
diff -y a.txt a.txt
diff --side-by-side --suppress-common-lines a.txt b.txt
diff -y --left-column -W 30 a.txt nonl.txt
diff -yt -W 31 <(printf 'a\tb\n日本語のとても長い行です\n') <(printf 'a\tc\né\n')
diff -y -W 50 crlf.txt latin1.txt
diff --color=always a.txt b.txt; diff --color=always -u a.txt nonl.txt; diff --color=always -c a.txt b.txt
diff --color=always -y a.txt b.txt
diff --color a.txt b.txt; diff --color=never a.txt b.txt
diff --unchanged-line-format= --old-line-format= --new-line-format='%L' a.txt b.txt
diff --old-line-format='-%dn %l%%⏎' a.txt b.txt
diff -Z <(echo 'a  b ') <(echo 'a  b'); diff -Z <(echo 'a  b') <(echo 'a b')
diff -b <(echo ' a') <(echo 'a')
diff -w nonl.txt <(printf 'start\nend\n')
diff -qw <(echo 'a b') <(echo ab)
diff -uB -L a -L b f <(sed '2G;9s/$/x/' f)
diff -wB <(printf 'a\n  \nb\n') <(printf 'a\nb\n')
diff --strip-trailing-cr crlf.txt a.txt
diff -a data.bin a.txt
diff -q data.bin a.txt; diff -s data.bin data.bin
diff - a.txt < b.txt
diff -d a.txt b.txt
diff -r src docs
diff -r src/ docs/
diff -rN src docs
cp -r src new; echo x > 'new/a b'; diff -r -N --exclude='*.py' src new
cp -r src new; rm new/lib.rs; mkdir new/lib.rs; diff -rs src new
cp -r src new; echo x > new/tool.py; echo '*.py' > skip; diff -r -X skip src new
cp -r src new; ln -s lib.rs src/l; ln -s main.rs new/l; diff -rq --no-dereference src new; diff -rq src new
cp -r src new; ln -s gone src/l; ln -s gone new/l; echo x >> new/tool.py; diff -r src new
diff --no-dereference a.txt link.txt
diff src missing
diff src - < a.txt
diff a.txt
diff a.txt b.txt f
diff -u -y a.txt b.txt
diff -U x a.txt b.txt
diff --nonsense a.txt b.txt
TZ=Asia/Kolkata diff -u a.txt b.txt; TZ=America/New_York diff -cN a.txt missing
