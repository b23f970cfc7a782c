# Command lines of the kinds that coding agents write, one a line; `⏎` stands for a line break.
# Each runs on a fresh copy of the files in differential.rs, in the machine's bash and in toolcell's.

# grep
printf 'ant\nbee\ncow\n' | grep -e ant -e cow
grep -rn --include '*.rs' -- todo src 2>/dev/null | sort | head -n 3
grep -rn todo . | sort
grep -rni TODO src | sort
grep -rl fn src | sort
grep -rL todo src | sort
grep -c a fruit.txt
grep -rc fn src | sort
grep -v apple fruit.txt
grep -w app fruit.txt
grep -x apple fruit.txt
grep -o '[0-9]\+' app.log
grep -oE '[0-9]{2}:[0-9]{2}' app.log | head -2
grep -E 'ERROR|WARN' app.log
grep 'ERROR\|WARN' app.log
grep -F 'a.b' notes.md
grep -A1 ERROR app.log
grep -B1 -n WARN app.log
grep -C 1 -n 'fn helper' src/lib.rs
grep -m1 INFO app.log
grep -q apple fruit.txt && echo yes
grep nothing fruit.txt
grep apple missing.txt
grep -s apple missing.txt fruit.txt
grep -h fn src/main.rs src/lib.rs
grep -H apple fruit.txt
grep -n '^$' notes.md
grep -P '\d+ms' app.log
grep -oP 'user=\K\w+' app.log
grep -rn --exclude-dir=util fn src | sort
grep -rn --exclude='*.rs' -e def -e fn . | sort
grep -r --include=*.py --include=*.md -l '' . | sort
grep -f <(printf 'apple\ncherry\n') fruit.txt
grep -vxFf b.txt a.txt
grep -rn 'pub fn \w*(' src/ | sort
grep -E '^\s*(pub )?fn ' -r src --color=never | sort
grep -rlZ todo src | xargs -0 -n1 basename | sort
grep '\bapp\b' fruit.txt
grep -c '' crlf.txt
grep -r fn src/main.rs
grep -rI PNG . | wc -l
grep PNG data.bin 2>/dev/null; echo $?
grep -e '-v' notes.md
grep -ic 'APPLE' fruit.txt
grep -b cherry fruit.txt
grep '[[:upper:]]\{4,\}' app.log | wc -l
grep -R todo | sort
egrep 'a{1}p+' fruit.txt 2>/dev/null
grep --no-such-option a fruit.txt

# sed
sed 's/apple/pear/' fruit.txt
sed 's/a/A/g' fruit.txt
sed 's/a/A/2' fruit.txt
sed -n '2,4p' fruit.txt
sed -n '$p' fruit.txt
sed -n '/ERROR/,/WARN/p' app.log
sed '2d' fruit.txt
sed '/^$/d' notes.md
sed -i 's/todo/done/g' src/main.rs src/lib.rs
sed -i.bak 's/apple/pear/' fruit.txt
sed -i '1i# heading' fruit.txt
sed -i '$a last' fruit.txt
sed -i '/cherry/c\plum' fruit.txt
sed -i 's/echo/printf/' run.sh
sed -E 's/(\w+),(\w+)/\2,\1/' data.csv
sed 's/\(a\)\(p\)/\2\1/' fruit.txt
sed -e 's/a/1/' -e 's/b/2/' fruit.txt
sed 's|/usr/bin|/opt|' run.sh
sed 's/.*/[&]/' fruit.txt
sed 's/\r$//' crlf.txt
sed -n '=' a.txt
sed -n 's/.*user=\([a-z]*\).*/\1/p' app.log
sed 'y/abc/xyz/' fruit.txt
sed '1!G;h;$!d' a.txt
sed ':a;N;$!ba;s/\n/,/g' a.txt
sed 's/^[ \t]*//' src/main.rs
sed 's/apple/\U&/' fruit.txt
sed 's/APPLE/x/I' fruit.txt
sed 3q fruit.txt
sed -n '2{p;q}' fruit.txt
sed '0,/apple/s//first/' fruit.txt
sed -n '1~2p' fruit.txt
sed '/fn main/a\    // added' src/main.rs
sed -n '2,+1p' fruit.txt
sed 's/end/END/' nonl.txt
sed '2r b.txt' a.txt
sed -z 's/\n/ /g' a.txt
sed 's/x/y/' missing.txt
seq 3000 | sed ':a;N;$!ba;s/\n/+/g' | wc -c
sed -i '1a\    if x:\n        y' src/tool.py
sed '1i a\tb' a.txt
sed -i '1a\⏎    one\⏎    two' src/tool.py
sed -i 's/tail/end/' data.bin
cat data.bin | sed 's/tail/end/' | od -An -tx1
sed -i --follow-symlinks 's/one/1/' link.txt
sed -i 's/one/1/' link.txt
sed -i 's/one/1/' missing.txt a.txt
sed -i 's/one/1/' src
sed p src
sed -E 's/(p)\1|a|ap/<&>/' fruit.txt
sed -n '/e/w out' a.txt; sed 'w /dev/null' b.txt; sed p /dev/null
sed -n '1w /dev/stderr' a.txt 2>&1
seq 3 | wc -l /dev/stdin; seq 2 | sed 's/$/d/' | sed -f /dev/stdin a.txt
echo new | sed '2r /dev/stdin' a.txt
sed -n 2p <(cat a.txt); sed -f <(echo 1d) b.txt
sed '1e cat b.txt' a.txt; echo 'echo y' | sed e
echo é | LC_ALL=C sed 's/./x/g'
cd src; sed -i.bak 1d ../a.txt
seq 100000 | sed 's/1/one/' | head -n 2
seq 100000 | sed 's/1/one/' | sed -n '$p' > last
ls *.txt | while read -r f; do sed -n 1p "$f"; done
find src -name '*.rs' | xargs sed -i 's/fn /fn x_/'

# zip and unzip
zip -qr s.zip src && unzip -q s.zip -d o && diff -r src o/src && echo ok; rm s.zip
zip -qy s.zip link.txt run.sh data.bin; unzip -q s.zip -d o; rm s.zip
zip -q s data.bin a.txt; unzip -p s data.bin | od -An -tx1; unzip -p s.zip data.bin > copy; rm s.zip
zip -q - data.bin | cat > s.zip; unzip -tq s.zip; rm s.zip
zip -q s a.txt; echo new > a.txt; zip -q s a.txt b.txt; zip -qd s b.txt; unzip -Z1 s; unzip -p s; rm s.zip
touch -d '2020-01-02 03:04:05' a.txt; zip -q s a.txt; unzip -l s; unzip -qd o s; date -r o/a.txt +%s; rm s.zip
seq 200000 > n; zip -qm s n; unzip -p s | tail -n 1; unzip -q s; wc -l n; rm s.zip n
find src -name '*.rs' | sort | zip -q -@ s; unzip -Z1 s; rm s.zip
unzip a.txt

# Without input
wc -l
read -r line; echo "$? [$line]"

# awk
awk '{print $1}' app.log
awk -F, 'NR>1 {print $2}' data.csv
awk -F, 'NR>1 {s+=$3} END {print s}' data.csv
awk -F, 'NR>1 {s+=$3} END {printf "%.2f\n", s/(NR-1)}' data.csv
awk -F, '$3>30 && NR>1' data.csv
awk 'END {print NR}' fruit.txt
awk '{print NR": "$0}' fruit.txt
awk '{print $NF}' app.log
awk '!seen[$0]++' fruit.txt
awk '/ERROR/ {n++} END {print n+0}' app.log
awk '{c[$3]++} END {for (k in c) print k, c[k]}' app.log | sort
awk -v n=2 'NR==n' fruit.txt
awk 'BEGIN {FS=","; OFS="\t"} {$1=$1; print}' data.csv
awk '{gsub(/a/, "4"); print}' fruit.txt
awk '{print length($0), toupper(substr($0,1,2))}' fruit.txt
awk 'NR==FNR {a[$0]; next} $0 in a' a.txt b.txt
awk 'NR>=2 && NR<=3' fruit.txt
awk '/ERROR/,/WARN/' app.log
awk '{n=split($2, t, ":"); print n, t[1]}' app.log
awk 'match($0, /[0-9]+ms/) {print substr($0, RSTART, RLENGTH)}' app.log
awk -F, 'NR>1 {print > ($2 ".out")}' data.csv
awk '{printf "%-10s|%5d\n", $1, NR}' fruit.txt
awk 'FNR==1 {print FILENAME}' a.txt b.txt
awk 'function sq(x) {return x*x} BEGIN {for (i=1;i<=3;i++) print sq(i)}'
awk 'BEGIN {exit 3}'
awk 'NF' notes.md
awk 'BEGIN {RS=""} {print NR, NF}' notes.md
seq 20000 | awk '{s+=$1} END {print s}'

# find, xargs
find . -type f | sort
find . -name '*.rs' | sort
find src -name '*.rs' -exec cat {} + | sort
find src -type f -exec wc -l {} \; | sort
find . -type d | sort
find . -maxdepth 1 -name '*.txt' | sort
find . -mindepth 2 -type f | sort
find . -iname 'NOTES*'
find . -path './src/*' -not -name 'main.rs' | sort
find . -path ./src -prune -o -type f -name '*.py' -print
find . \( -name '*.md' -o -name '*.csv' \) | sort
find . -type f -empty
find . -type f -size +100c | sort
find . -name '*.txt' -delete
find . -type l
find . -type f -perm -u+x
find src -type f -printf '%f %s\n' | sort
find . -name '*.rs' -print0 | xargs -0 grep -l todo | sort
find . -name '*.rs' | sort | xargs wc -l
find . -regex '.*/[ab]\.txt' | sort
find . -name '*.log' -mtime -1
find missing
find src -name '*.rs' -exec sed -i 's/fn /fn x_/' {} +
find . -name '* *' -print0 | xargs -0 cat
cat a.txt | xargs
cat a.txt | xargs -n2 echo
cat a.txt | xargs -I{} echo '<{}>'
printf '' | xargs -r echo none
printf 'a b\nc\n' | xargs -d '\n' printf '[%s]'
echo x y | xargs -P4 -n1 touch
echo missing | xargs cat || echo failed

# sort, uniq and other filters
sort fruit.txt
sort -u fruit.txt
sort -r fruit.txt
sort -f fruit.txt
sort -n numbers.txt
sort -rn numbers.txt | head -2
sort -t, -k3,3n data.csv
sort -t, -k2,2 -k3,3nr data.csv
printf '1.10\n1.2\n1.9\n' | sort -V
printf '1G\n5K\n20M\n' | sort -h
sort fruit.txt -o fruit.txt
sort -c fruit.txt
sort fruit.txt | uniq -c | sort -rn
sort fruit.txt | uniq -d
sort fruit.txt | uniq -u
cut -d, -f1,3 data.csv
cut -c1-3 fruit.txt
cut -d' ' -f3- app.log
cut -d, --complement -f2 data.csv
tr a-z A-Z < fruit.txt
tr -d '\r' < crlf.txt
tr -s ' ' < src/main.rs
tr -cs 'A-Za-z' '\n' < notes.md | sort | uniq -c | sort -rn | head -3
tr '[:lower:]' '[:upper:]' <<< abc
head -3 fruit.txt
head -n -2 fruit.txt
head -c 7 fruit.txt
head -n 1 a.txt b.txt
tail -2 fruit.txt
tail -n +3 fruit.txt
tail -c 4 fruit.txt
wc -l fruit.txt
wc -l < fruit.txt
wc fruit.txt
wc -l a.txt b.txt
echo hi | wc -c
echo 'grüße' | wc -m
cat fruit.txt | wc
cat -n a.txt
cat -A crlf.txt
nl -ba notes.md
tac a.txt
rev a.txt
paste -d, a.txt b.txt
paste -sd+ numbers.txt
comm -12 <(sort a.txt) <(sort b.txt)
comm -23 <(sort a.txt) <(sort b.txt)
comm <(sort a.txt) <(sort b.txt)
join <(printf '1 a\n2 b\n') <(printf '1 x\n3 y\n')
fold -w 4 a.txt
echo a | tee one two > /dev/null
echo more | tee -a a.txt
split -l 2 fruit.txt part_
seq 3
seq -s, 2 2 10
seq -w 8 10
seq 200000 | tail -1
seq 200000 > big; wc -l big; rm big
yes | head -3
yes ab | head -n 50000 | wc -c
expand -t 2 <<< $'a\tb'
od -An -tx1 data.bin
od -c nonl.txt
base64 data.bin
base64 data.bin | base64 -d | cmp - data.bin
md5sum a.txt
sha256sum a.txt b.txt
sha1sum < data.bin
sha256sum a.txt > sums && sha256sum -c sums

# diff, patch, cmp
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
diff -u a.txt b.txt > p; patch a.txt < p; rm p
diff -u --label a/a.txt --label b/a.txt a.txt b.txt | patch -p1
diff -u a.txt b.txt > p; patch -R b.txt p; rm p
cmp a.txt b.txt | sed s/char/byte/
cmp -s a.txt a.txt; echo $?

# jq
jq . config.json
jq -c . config.json
jq -r .name config.json
jq '.items | length' config.json
jq -r '.items[].id' config.json
jq -c '.items[] | select(.ok)' config.json
jq -c '[.items[] | {id, n: (.tags | length)}]' config.json
jq -r 'keys[]' config.json
jq -r '.deps | to_entries[] | "\(.key)@\(.value)"' config.json
jq '.version = "2.0"' config.json > t && mv t config.json
jq -c 'del(.items) | .deps.c = "3"' config.json
jq --arg v x -c '.name = $v | {name}' config.json
jq -n --argjson n 3 '{n: ($n * 2)}'
jq -s 'add' numbers.txt
jq -r '.items[] | [.id, .ok] | @csv' config.json
jq -r '.items[] | [.id, .ok] | @tsv' config.json
jq -e .missing config.json
jq '.missing // "none"' config.json
jq -S -c .deps config.json
jq -R . a.txt | jq -sc .
jq -c '.items | group_by(.ok) | map(length)' config.json
jq -c '.items | sort_by(-.id) | map(.id)' config.json
jq '.name | test("^de")' config.json
jq -c '[paths(type == "boolean")]' config.json
echo '{' | jq . 2>/dev/null || echo invalid

# files
ls
ls -a
ls -A
ls -1 src
ls -d */
ls -R src
ls -F
ls src/*.rs
ls -r src
ls -S a.txt app.log
ls missing
ls -l run.sh | cut -c1-10
ls src docs
mkdir -p p/{in,out}
mkdir src
mkdir x/y
touch new.txt
touch -d '2020-01-02 03:04:05' a.txt; date -u -r a.txt +%F
cp a.txt c.txt
cp a.txt b.txt docs/
cp -r src copy
cp -r src/. docs
cp -a src docs
cp src copy
cp run.sh again.sh
cp -n a.txt b.txt 2>/dev/null; true
cp data.bin copy.bin
mv a.txt z.txt
mv a.txt b.txt docs
mv src lib
mv missing x
rm a.txt
rm -f missing
rm missing
rm src
rm -rf src
rm *.txt
rmdir src
mkdir e && rmdir e
ln -s a.txt l && cat l && readlink l
ln -sf b.txt link.txt; cat link.txt
ln -s src s; ls s/; grep -c fn s/lib.rs
echo new > link.txt
chmod +x a.txt
chmod 600 a.txt; stat -c '%a %s %n' a.txt
chmod -R go-r src
stat -c %F src link.txt a.txt
truncate -s 3 a.txt
basename src/main.rs .rs; dirname src/util/io.rs
realpath --relative-to=src docs/guide.md
du -b a.txt
t=$(mktemp); echo a > "$t"; cat "$t"; rm "$t"
d=$(mktemp -d); cd "$d"; touch f; ls; rm -r "$d"
cat 'with space.txt'
cat missing
cat src
cat data.bin | cat > copy.bin
cat data.bin data.bin | head -c 20 | tail -c 12 > part.bin
head -c 10000000 /dev/zero | wc -c
dd if=data.bin of=out.bin bs=1 skip=2 count=4 2>/dev/null

# archives
tar cf t.tar src && tar tf t.tar | sort; rm t.tar
tar -czf t.tgz src a.txt && mkdir o && tar -xzf t.tgz -C o; rm t.tgz
tar -cf - src | tar -xf - -C docs
tar czf t.tgz -C src . && tar tzf t.tgz | sort; rm t.tgz
tar --exclude='*.py' -cf t.tar src && tar -tf t.tar | sort; rm t.tar
tar cf t.tar src; mkdir o; tar xf t.tar -C o --strip-components=1; rm t.tar
tar cf t.tar run.sh link.txt a.txt data.bin; mkdir o; cd o; tar xf ../t.tar; rm ../t.tar
tar cf t.tar src; tar -xOf t.tar src/main.rs; rm t.tar
gzip -c app.log | gunzip
gzip a.txt; ls a.*; gzip -d a.txt.gz
gzip -c data.bin | zcat | cmp - data.bin

# redirections and here-documents
cat > new.txt <<EOF⏎one $((1+1))⏎$(echo two)⏎EOF
cat > new.py <<'EOF'⏎print("$HOME \n `x`")⏎EOF
cat <<-EOF⏎	indented⏎	EOF
cat <<EOF | sort⏎b⏎a⏎EOF
cat >> a.txt << 'END'⏎more⏎END
read a b <<< '1 2 3'; echo "$b"
echo out > o; echo err >&2 2>/dev/null
{ echo a; echo b >&2; } > o 2> e
{ echo a; echo b >&2; } &> both
(echo a; ls missing 2>/dev/null) 2>&1 | wc -l
ls missing 2>&1 >/dev/null | wc -l
: > a.txt
exec 3> o; echo via >&3; exec 3>&-
echo a > nowhere/f
printf '\x00\xff\n' > raw.bin
while IFS=, read -r name city n; do echo "$n:$name"; done < data.csv
while read -r l; do echo "[$l]"; done < <(head -2 fruit.txt)
cat a.txt | while read l; do echo "$l$l"; done
find src -name '*.rs' | sort | while read -r f; do grep -c fn "$f"; done
cat a.txt | while read l; do cat b.txt; ls -d src; head -n1 b.txt; done
seq 300 | while read n; do grep -c one a.txt; done | wc -l
grep -rl fn src | sort | while IFS= read -r f; do cp "$f" docs; done
echo 'cat a.txt | while read l; do grep -c $l b.txt; done' > s.sh; bash s.sh | head -n 9
while true; do echo x; done | head -n 2
seq 1000000000 | head -n 2
sleep 5 & kill $!; wait $!; echo $?
cat data.bin | tee copy.bin | gzip | gunzip | tail -c 9 | od -An -tx1

# the language
for f in src/*.rs; do echo "${f##*/} ${f%.rs}"; done
for i in {1..3}; do printf '%02d ' $i; done
for ((i=0; i<3; i++)); do echo $((i*i)); done
i=0; while ((i < 100000)); do ((i++)); done; echo $i
if [ -f a.txt ] && [ ! -d a.txt ]; then echo file; else echo no; fi
[[ abc == a* && abc =~ ^a(b)c$ ]] && echo "${BASH_REMATCH[1]}"
[ -L link.txt -a -x run.sh -a -s a.txt ]; echo $?
case foo.rs in *.py) echo py;; *.rs|*.c) echo compiled;; esac
f() { local x=$1; echo "$x:$#"; return 3; }; f a b; echo $?
f() { (($1 > 0)) && f $(($1 - 1)) || echo bottom; }; f 10
a=(x 'y z'); a+=(w); echo ${#a[@]} "${a[1]}" "${a[@]:1}"
declare -A m=([k]=v); m[j]=w; echo "${m[k]}${m[j]}"
mapfile -t l < a.txt; echo ${#l[@]} ${l[-1]}
s='Hello World'; echo "${s,,} ${s^^} ${s/o/0} ${s//o/0} ${s:6:3} ${#s}"
echo "${none:-default} ${none:+set}"
echo $((7 / 2)) $((2 ** 10)) $((0x1f % 7))
set -e; false; echo unreachable
set -euo pipefail; false | true; echo unreachable
false | true; echo "${PIPESTATUS[@]}"
true && echo a || echo b; false && echo c || echo d
(cd src && ls); ls -d src
cd src/util; cat ../../a.txt; cd - >/dev/null; ls -d docs
X=1 bash -c 'echo $X $0 $1' name arg
export Y=2; sh -c 'echo $Y'; env | grep ^Y=
./run.sh one two
bash run.sh one
echo 'V=5' > lib.sh; source ./lib.sh; echo $V
trap 'echo bye' EXIT; echo hi
exit 7
nosuchcommand
command -v grep > /dev/null && ! command -v nosuchcommand
which sed > /dev/null
if then
printf '%s\n' *.csv **/*.md no*match
shopt -s globstar; printf '%s\n' **/*.rs
printf '%5s|%-5s|%x|%q\n' a b 255 'x y'
echo -e 'a\tb'; echo -n x; echo 'a\nb'
echo "$(echo "$(echo nested)")" `echo old`
eval 'x=$((1+2))'; echo $x
echo a & wait; echo b
timeout 0.05 sleep 5 2>/dev/null; echo $?
date -u -d @86400 +%Y-%m-%dT%H:%M:%S
expr 3 + 4
while getopts ab: o -a -b x; do echo $o $OPTARG; done

# more of the commands that are toolcell's own
seq 5 -2 -3
seq -f 'f%03g.txt' 3
seq -f %.2f 1 0.5 2
seq 0 0.1 0.3
seq -w -1 1
seq 3 1
seq x
head -n 0 a.txt
head -c 1K /dev/urandom | wc -c
head -c -3 nonl.txt
head -n -1 nonl.txt
head -q -n1 a.txt b.txt missing
head -n2 <(seq 5)
seq 100000 > big; head -n 50000 big | tail -n 1; rm big
head src
chmod u=rwx,g=u-w a.txt 2>/dev/null || chmod 750 a.txt; chmod 750 a.txt
chmod -x run.sh; chmod a=r,u+w b.txt; chmod -R a+X,o= docs
chmod 644 missing
realpath -e missing
realpath -m --relative-to=. x/../y/z link.txt
realpath -s --relative-to=docs link.txt
ls -la src | awk 'NR > 1 {print substr($1, 1, 1), $NF}'
ls -l link.txt | awk '{print $1, $5, $(NF-2), $NF}'
ls -lh app.log | awk '{print $5}'
seq 3000 > big; ls -lh big | awk '{print $5}'
touch -d 2020-01-02 a.txt; touch -d 2021-01-02 b.txt; ls -tr a.txt b.txt; ls -l a.txt | awk '{print $6, $7, $8}'
touch -d '2020-01-02 03:04' a.txt; ls -l --time-style=long-iso a.txt | awk '{print $6, $7}'
ls -p --group-directories-first -I '*.txt'
ls -X src
ls a.txt missing src
ls -Ra docs
find . -type f -name '*.rs' -o -name '*.py' | sort
find src -depth -type d
find src/ -maxdepth 1 ! -type d | sort
find . -name a.txt -print -quit
find -L . -name 'link*' -type f
find . -type f -exec grep -q todo {} \; -print | sort
find src -name '*.rs' -exec sh -c 'mv "$1" "${1%.rs}.bak"' _ {} \;
find src -printf '%y %d %P %h\n' | sort
find . -regex '.*\.\(rs\|py\)' | sort
find . -regextype posix-extended -regex '.*\.(md|csv)' | sort
touch -d 2020-01-02 a.txt b.txt; find . -name '?.txt' -newermt 2019-12-31 -mtime +30 | sort; find . -name 'a*' -newer a.txt
find . -type f -size -1
find . -type f -perm 755
mkdir -p e/f; find . -type d -empty -delete
find . -name *.txt
find . -exec false {} +
diff -u <(printf 'a\nb\n') empty | tail -n +3
diff empty a.txt
diff -s a.txt link.txt
diff -B <(printf 'a\n\nb\n') <(printf 'a\nb\n')
cp a.txt docs; echo x >> a.txt; diff docs a.txt
cp -r src new; echo x > new/util/io.rs; diff src new; diff -r -x util src new
mkdir d; seq 9 > d/$(printf 'n%.0s' {1..120}); tar cjf t.tbz d; rm -r d; tar xvf t.tbz; rm t.tbz
tar cf t.tar src a.txt; tar tf t.tar src/util; tar tf t.tar missing; rm t.tar
tar xf a.txt
timeout 0.2 bash -c 'while :; do :; done' 2>/dev/null; echo $?
echo in | timeout 5 cat
timeout 5 false

# options that must not be passed over
sort -s -k1,1 -z <(printf 'b\0a\0') | tr '\0' ,
uniq -i <(printf 'a\nA\n')
uniq -w1 -c <(printf 'ab\nac\n')
uniq -f1 <(printf '1 a\n2 a\n')
wc -L app.log
cat -s <(printf 'a\n\n\n\nb\n')
cut -d, -f1,2 --output-delimiter=: data.csv
cut -s -d, -f1 a.txt
tail -q -n1 a.txt b.txt
cp -t docs a.txt
mv -t docs a.txt
mv -n a.txt b.txt 2>/dev/null; true
cp -v a.txt c.txt; mv -v c.txt d.txt; rm -v d.txt; mkdir -v e
cp -rT src docs
cp --parents src/util/io.rs docs
touch -d 2020-01-02 a.txt; cp -p a.txt c.txt; date -u -r c.txt +%F
touch -c missing
mkdir -m 700 e; stat -c %a e
rmdir -p nowhere/x
rm -d docs
readlink -f link.txt | xargs basename
basename -a -s .txt a.txt b.txt
base64 -w0 app.log
grep -r --exclude-dir={src,docs} -l '' . | sort
grep -m1 -A1 -n --label=in -H a < fruit.txt
grep -z -c a fruit.txt
sed -s -n 1p a.txt b.txt
xargs -a a.txt -L1 echo
date -u -d '2020-01-31 + 1 day' +%F
cp -r src src/inside 2>/dev/null; echo $?; rm -rf src/inside
cp a.txt a.txt
cp a.txt missing/
cp link.txt plain; cp -P link.txt kept; cp -r link.txt also
cp /dev/null a.txt; cp <(echo x) made; chmod 644 made
cp -r src docs/ && cp -r src docs/ && cp -r src/ other
touch -d 2020-01-02 a.txt; cp -u a.txt b.txt; cp -u b.txt empty
cp a.txt b.txt empty
mv link.txt docs; mv src docs/; mv -f a.txt b.txt
mv a.txt src/util/../x.txt
mkdir -p src a/b/c
rm -rf . 2>/dev/null; rm -f ''; rm -r src/; rm link.txt
rm -f a.txt/x; rm -r missing
echo a | tee /dev/stderr /dev/null nowhere/x
ln -sr a.txt docs/l; readlink docs/l
ln -s src s; ln -sfn docs s; ln -s ../a.txt ../b.txt docs; ln -s docs/guide.md; ln -s a.txt b.txt
install -D -m 755 a.txt bin/x

# slips that must not cost a file
D=; [ -d "$D" ] && cd "$D" && rm -rf ./*
test -e "" || test ! -r "" && [ -z "" -a "" = "" ] && echo none
ls ""; mkdir -p ""; cp a.txt ""; rm -r ""; chmod 600 ""; find "" -delete; realpath ""
echo x > docs/lib.rs; mkdir e; mv src/lib.rs docs/lib.rs e
echo x > docs/lib.rs; mkdir e; cp src/lib.rs docs/lib.rs e
mv link.txt a.txt; cp -a link.txt a.txt; cp link.txt a.txt; cp a.txt link.txt
ln -s src/util s; rm s/../a.txt; rm s/../lib.rs; ls s/..
rm -rf a.txt/; rm a.txt/; ls a.txt/
mkdir e; mv src/. e
ln -s src s; cp -r src s/util 2>/dev/null || echo refused; rm -rf src/util/src
cp a.txt a.new; echo z >> a.new; diff -u a.txt a.new > p; patch < p; rm p
cp -r src changed; echo z >> changed/lib.rs; rm changed/main.rs; mkdir changed/n; echo n > changed/n/f; diff -ruN src changed > p; patch -d src -p1 -i ../p; rm p
seq 30 > f; sed '4d;25s/$/x/' f | diff -u f - > p; sed -i '1i top' f; patch -s --no-backup-if-mismatch f p; rm p
diff -u nonl.txt a.txt | patch nonl.txt; diff -u crlf.txt empty | patch --dry-run b.txt > /dev/null 2>&1; echo $?
printf -- '--- /dev/null\n+++ b/new/f\n@@ -0,0 +1 @@\n+x\n' | patch -p1
