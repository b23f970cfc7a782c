# In a project
printf 'ant\nbee\ncow\n' | grep -e ant -e cow
grep -rn --include '*.rs' -- todo src | sort | head -n 3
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
grep PNG data.bin; echo $?
grep -e '-v' notes.md
grep -ic 'APPLE' fruit.txt
grep -b cherry fruit.txt
grep '[[:upper:]]\{4,\}' app.log | wc -l
grep -R todo | sort
grep --no-such-option a fruit.txt
grep -r --exclude-dir={src,docs} -l '' . | sort
grep -m1 -A1 -n --label=in -H a < fruit.txt
grep -z -c a fruit.txt

# Patterns
grep -oE 'a|ab|aba' w
grep -o -e ab -e abab -e b w
grep -oE 'b*' w
grep -ob '\<.' w utf
grep -o '^.' w
grep -E '(.)\1' w fruit.txt
grep -e '\(o\)\1' -e '\(p\)\1' w fruit.txt
grep $'apple\nDate' fruit.txt
grep -e '' -c fruit.txt; grep -xc '' w; grep -wc '' w
grep -f empty n; grep -vc -f empty n
grep -f - fruit.txt <<< cherry
grep -iw foo w; grep -owi 'fo*' w
echo 'foo_x foo-y xfoo' | grep -wob foo
echo 'a @b c@d' | grep -ow '@.'
grep -Fw -e aab -e ab w; grep -Fx app fruit.txt; grep -Fi 'A|B+' w
grep -i éà utf; grep -o '\w*' utf; grep -c '\bw.rld\b' utf; grep -cw rld utf
grep -n '[^a]$' a.txt; grep -c 'e\st' a.txt; grep -c 'e[^x]t' a.txt
grep -nE '(abab)?aab|^foo' w; grep -n '^\s*def .*)' app.py; grep -nE '(xyz)*(ab){2}' w; grep -x 'foo' w
grep -c 'e$' crlf; grep -c $'\r$' crlf; grep -c '\r' a.txt
grep end nonl nonl; grep -c '' nonl empty
grep -E '{x}|\(z\)|c?)' w; grep -E 'a{1' w; grep 'b**' -c w; grep '\{1\}' w
grep -E '*foo' w
grep -E '(?:foo)' w
grep '\d' app.log
LC_ALL=C grep -o 'h.' utf; LC_ALL=C grep -n $'[\x80-\xff]' mixed utf
seq 5000 > many; seq 4990 5010 | grep -vxFf many

# Perl's expressions
grep -oP '(?<=user=)\w+' app.log
grep -oP '\d+(?=ms)' app.log
grep -oP '".*?"' app.py
grep -nP '[^\x00-\x7F]' app.py utf
grep -oP '\b\w+\b' utf
grep -oP '\w+' mixed; grep -cP 'caf.' mixed; grep -oP '(?<= )foo' mixed
grep -cP '\t' w; grep -cP '\r$' crlf; grep -P '\h+$' app.py
grep -oP '\Qa|b+c?\E|[[{&]|[[:upper:]]+' w
echo '<a>' | grep -oP '\<\w\>'
grep -Pwi foo w; grep -Px app fruit.txt; grep -Pv '(p)\1' fruit.txt
grep -Pzo '(?s)def parse.*?\n\n' app.py
LC_ALL=C grep -nP '[\x80-\xFF]' mixed; LC_ALL=C grep -P é utf
printf 'a\033[0m\n' | grep -oP '\033\['; grep -caP '\0|[\001-\010]' nul
grep -oP '([a-z])\g1|([A-Z])\g{-1}|[+--]|(?<b>b)a\g<b>' w; grep -oP '[a\--]|[--/]' conf
grep -nP '(?i)FOO b' w; grep -nP '(?<!Foo )foo' w; grep -nP 'nothing|(aab)' w; grep -nP 'x?abab(cdefg)*' w
grep -P '(' w
grep -P -e a -e b w

# Context
grep -n -A1 -e 2 -e 3 -e 7 n
grep -B2 -e 4 -e 5 -e 9 n
grep -2 5 n; grep -n1 5 n; seq 40 | grep -12 20; grep -1 -2 5 n
grep -A0 -e 1 -e 3 n
grep -A1 -C3 5 n
grep -C1 three a.txt b.txt
grep -v -C1 -n '[2-8]' n
grep -o -C1 -n -e 3 -e 8 n
grep -m2 -A2 -n '' n
grep -C1 --group-separator=@@ -e 2 -e 8 n; grep -C1 --no-group-separator -e 2 -e 8 n
seq 100000 > big; grep -nb -B3 -A3 '^1823[0-9]$\|99999' big; grep -n -B40000 '^70000$' big | sed -n '1p;$p'

# Output
grep --color=always -Hnb -A1 -e an -e rr fruit.txt
grep --color=always -o pp fruit.txt; grep --color=always -c a a.txt w; grep --color=always -v -C1 1 n
grep --color=auto -n one a.txt; grep --colour one a.txt
grep -THnb 3 n; cat n | grep -Tn 3
grep -Z one a.txt b.txt; grep -cZ one a.txt b.txt
grep -z '^[cd]' nul; grep -zc '^b' nul; grep -zo 'a.b' nul
grep -cv one a.txt b.txt; grep -lv one a.txt empty; grep -lc one a.txt
grep -L one a.txt n; echo $?; grep -L one a.txt
grep -m0 one a.txt; grep -m -1 o a.txt; grep -cm2 o a.txt
grep one - a.txt < b.txt
grep --line-buffered -U one a.txt

# Files that are not text
grep foo mixed
grep -a foo mixed; grep -o foo mixed; LC_ALL=C grep foo mixed
grep -n -A1 -e 1 -e 3 mixed
grep tail data.bin a.txt
grep -c '' nul; grep -l tail data.bin; grep -I tail data.bin; grep -IL tail data.bin
grep --binary-files=text -n tail data.bin; grep --binary-files=without-match -c tail data.bin
grep tail data.bin > /dev/null
grep -aw tail data.bin
set -o pipefail; { cat data.bin; seq 100000; } | grep PNG

# Which files
grep fn src
grep -c fn src src/lib.rs
grep -d skip fn src src/lib.rs; grep -d recurse -l fn src | sort
grep -r one . | sort; grep -R one . | sort; grep -r one link.txt
grep -rl fn src// ./docs/ | sort
cd src; grep -rn read
grep -rh fn src | sort
ln -s .. src/up; grep -Rl 'fn read' .
ln -s nowhere src/gone; grep -rl read src; grep -Rl read src
grep -rl '' --include='*.[rp][sy]' --exclude='m*' . | sort
grep -rl '' --exclude='*.rs' --include='l?b.rs' src | sort
grep -rl '' --exclude-dir=util/ src | sort; grep -rl '' --exclude-dir=src/util src | sort
grep -l fn --include='*.py' src/lib.rs; grep -l fn --exclude=lib.rs src/*.rs
echo '*.rs' > globs; grep -rl '' --exclude-from=globs src
grep -D skip -c '' /dev/null a.txt
grep -rn helper . > found

# Among other processes
{ grep -m1 two; echo -; cat; } < a.txt
{ grep -m1 -A1 two; echo -; cat; } < a.txt
{ grep -c -m2 -v one; cat; } < a.txt
{ grep two; echo -; cat; } < a.txt
yes | grep -m2 y; yes | grep -q y; yes | grep -l y; yes | grep y | head -n 1
grep one a.txt >> a.txt
grep -c one a.txt >> a.txt
head -c 300000 /dev/zero | tr '\0' a | grep -c 'a$'

# Errors
grep
grep -q one missing a.txt
grep one a.txt missing
grep -f missing a.txt
grep -EF a w
grep -A x a w
grep -m x a w
grep --binary-files=x a w
grep 'a\(' w
grep -E 'a(' w
grep '[a' w
grep '[:space:]' w
grep -E 'a{2,1}' w
grep 'a\' w
grep '\1' w
mkdir $'d\xe9'; echo needle > $'d\xe9/f\xe9'; grep -r needle .; sed -i s/n/N/ d?/f?
# known failure: GREP_COLORS is refused
GREP_COLORS=mt=32 grep --color=always one a.txt
