# Command lines that once gave a wrong result in silence.

# IFS starts unset
old=$IFS; IFS=,; IFS=$old; x='a b c'; for w in $x; do echo "[$w]"; done
old="$IFS"; IFS=,; IFS="$old"; read a b <<< '1 2'; echo "[$a][$b]"
# cosmetic
printf 'abc' > x; printf 'abd' > y; cmp x y; diff x y
# device files
yes | head -2; seq 1000000 | head -1; tr -dc a-z < /dev/urandom | head -c 8 | wc -c
head -c 2000000 /dev/zero | wc -c; cat /dev/zero | head -c 2000000 | wc -c
echo new > f; diff -u --label a --label b /dev/null f
[ -e /dev/null ] && echo e; ls /dev/null
# double bracket file tests
[[ -d $UNSET ]] && echo yes || echo no
echo x > f; [[ -x f ]] && echo yes || echo no
d=; [[ -e $d ]] && echo e; [[ -f $d ]] && echo f; test -d "$d" && echo d
touch -d 2020-01-01 old; touch new; [[ new -nt old ]] && echo newer; [[ new -nt none ]] && echo newer2
echo data > f; [[ -L f ]] && rm f; ls
# language detail
set -E; trap 'echo "err $LINENO $BASH_COMMAND"' ERR; f() { false; }; f; true | false | true; echo "${PIPESTATUS[*]}"
f() { if (( $1 > 0 )); then f $(($1-1)); else echo bottom; fi; }; f 20
trap 'echo "[$BASH_COMMAND]"' ERR; false
a=x; echo $a{1,2} ${a}{1,2}
b=(p q); c=("${u[@]:-${b[@]}}"); echo ${#c[@]}; echo "[${b[@]:+${b[@]}}]"
f() { local -n r=$1; read -ra r <<< 'a b'; }; f arr; echo "${arr[1]}"
mkdir -p a/b; ln -s a/b l; cd l; cd -P ..; echo ${PWD##*/}
a=(a b c); n=(); n+=("${a[@]/a/x}"); echo ${#n[@]}
# missing option or program
mkdir -p src/pkg src/tests; printf 'import os\n# TODO one\ndef a():\n    pass\n' > src/a.py; printf 'import a\n\ndef b(): # TODO two\n    pass\n' > src/pkg/b.py; printf 'import b\n' > src/tests/test_b.py; echo hi > src/README.md; echo sp > 'src/my notes.md'; : > src/pkg/empty⏎find src -type f -newermt '2001-01-01' -perm -u+r -iname '*.MD' -execdir ls {} \; | sort
date -u -d '2024-03-01 12:00 UTC +1 day' '+%F %T %a %s'; date -u -d @0 -Iseconds
diff -y -W 40 <(printf 'a\nb\n') <(printf 'a\nc\n')
printf 'banana\napple\ncherry\nbanana\napple\ncherry\nfig\napple\n' > words.txt⏎printf -- '--- a/words.txt\n+++ b/words.txt\n@@ -4,3 +4,3 @@\n wrong\n-apple\n+APPLE\n cherry\n' | patch -p1 --no-backup-if-mismatch; echo $?; cat words.txt
printf '2024-01-02T10:00:01 [info] user=ann login took 12ms\n2024-01-02T10:00:09 [ERROR] user=bob query took 340ms\n2024-01-03T08:15:00 [info] user=ann logout\n' > app.log⏎gzip -k app.log && zcat app.log.gz | wc -l && zgrep -c ERROR app.log.gz; rm app.log.gz
mkdir -p src/pkg src/tests; printf 'import os\n# TODO one\ndef a():\n    pass\n' > src/a.py; printf 'import a\n\ndef b(): # TODO two\n    pass\n' > src/pkg/b.py; printf 'import b\n' > src/tests/test_b.py; echo hi > src/README.md; echo sp > 'src/my notes.md'; : > src/pkg/empty⏎zip -qr s.zip src && unzip -q s.zip -d o && diff -r src o/src && echo ok; rm s.zip
TZ=Asia/Tokyo date -d @0 +%H
echo 'x' | sed 'e echo hi'; echo 'echo y' | sed e
echo hi | xz | xz -d; echo hi | bzip2 | bunzip2
# no descriptor table
exec > >(tee log) 2>&1; echo hello; echo err >&2
mkdir d; { cd d; echo x; } > f; cd ..; find . -name f
exec 2> >(sed 's/^/E:/'); echo err >&2; echo out
{ echo a; cat f > g; echo b; } > f; cat g
echo old > f; { cat f; echo new; } > f; cat f
echo old > f; sort f > f; cat f; echo old > f; sed s/o/O/ f > f; cat f
echo a > f; cat f nofile f 2>&1 | sed 's/^cat.*/ERR/'
x=$( { echo out; echo err >&2; } 3>&1 1>&2 2>&3 ); echo "[$x]"
f() { rm -f victim; }; echo keep > victim; f > nodir/log; ls
set -C; echo a > f; { touch ran; } > f; ls
mkdir d; for x in d; do cd $x; echo x; done > out; cd ..; find . -name out
(echo a; sleep 0.3; echo b) > f & sleep 0.1; cat f; wait
# no real concurrency
i=0; while true; do echo $((i++)); done | while read x; do [ $x = 2 ] && break; echo $x; done
(sleep 0.2; echo late) & echo early; read x < /dev/null; wait
yes | head -1 # read the first
yes | head -1 > out.sh; cat out.sh
awk 'BEGIN{for(;;) print 1}' | head -1
yes | sed 's/y/n/' | head -1
yes | cut -c1 | nl | head -1
# parser
case a in a) echo 1 b) echo 2 ;; esac
case a in a) echo 1; b) echo 2 ;; esac
for f in <(echo hi); do cat $f; done
# sed escapes in a i c
printf '1\n2\n' > f; sed -i '1a\    if x:\n        y' f; cat f
printf '1\n2\n' | sed '1i a\tb'
# stdin not shared
printf 'banana\napple\ncherry\nbanana\napple\ncherry\nfig\napple\n' > words.txt⏎{ head -n 1; cat; } < words.txt
printf '1\n2\n3\n' | while read a; do echo "a=$a"; cat > /dev/null; done
printf '1\n2\n3\n' > f; { sed -u 1q; sort -r; } < f
printf '1\n2\n' | { cat; cat; }
# text not bytes
printf 'caf\xe9 x\nplain\n' > l1; sed 's/x/y/' l1 | od -An -tx1
head -c 3000 /dev/urandom > r; split -b 1000 r p; cat pa? | cmp - r && echo same; rm r pa?
printf 'caf\xe9\n' > l1; x=$(cat l1); printf '%s\n' "$x" > l1; od -An -tx1 l1
x=$'\xff'; printf %s "$x" | od -An -tx1
printf 'caf\xe9\n' > l1; awk 1 l1 | od -An -tx1
printf 'caf\xe9\n' > l1; uniq l1 | od -An -tx1; tac l1 | od -An -tx1; nl l1 | od -An -tx1;  paste l1 | od -An -tx1
printf 'caf\xe9 x\n' > l1; sed -i s/x/y/ l1; od -An -tx1 l1
printf '\x89PNG\xff\xfe\x00\x01' > b; split -b 4 b p; cat pa? | cmp - b && echo same
# tool detail
mkdir -p src/pkg src/tests; printf 'import os\n# TODO one\ndef a():\n    pass\n' > src/a.py; printf 'import a\n\ndef b(): # TODO two\n    pass\n' > src/pkg/b.py; printf 'import b\n' > src/tests/test_b.py; echo hi > src/README.md; echo sp > 'src/my notes.md'; : > src/pkg/empty⏎find src -name '*.py' | xargs grep -l nothing; echo $?
timeout 0.3 bash -c 'echo partial; echo w > f; sleep 2'; echo $?; ls
printf 'a\n' > t; ln -s t l; sed -i --follow-symlinks 's/a/b/' l; cat t
mkdir -p d/e; echo 12345 > d/e/f; du -sb d/e/f; stat -c '%s %h' d/e/f; ls -R d
