sh -c 'echo "$0 $1"; exit 2' a b
echo 'x=1; [ $x = 1 ] && echo $((x + 1))' | sh
sh -ec 'false; echo never'
find src -name '*.py' -exec sh -c 'wc -l < "$1"' _ {} \;
# The machine's `sh` may be another shell, so these reach POSIX mode through bash.
(exec -a sh bash -c 'echo $0 $POSIXLY_CORRECT; shopt -o posix')
bash --posix -c 'echo $POSIXLY_CORRECT; set +o posix; echo "[$POSIXLY_CORRECT]"'
set -o posix; alias if=x l='echo a'⏎if l; then alias l; alias -p; fi
set -o posix; (a-b() { :; }); echo $?; (for 1x in a; do :; done); echo $?
set -o posix; readonly r=1⏎r=2 echo never; echo never⏎(r=2 :; echo never); (export r=2; echo never); (for r in a; do :; done; echo never); echo $?
set -o posix; command eval if; echo $?; command . ./nope; echo $?; shift x; echo $?; . ./nope || echo never
set -o posix; echo 'echo in' > s; (. s); echo if > s; . ./s; echo never
set -o posix⏎echo "${u:-it's}" "${u-'}'}" "${u-${v-'}}" a=~; x=abc; echo "${x#'a'}"
set -o posix; trap : INT; trap -p INT TERM; trap INT; echo never
set -o posix; command export x=$(echo a b); echo $x; a=(1); readonly a; readonly -p | grep ' a='; hash; f() { g() { :; }; }; type f
set -o posix; shopt -s xpg_echo; echo -n 'a\tb'; echo a > {b,c}; PATH=.; command -v a.txt
set -o posix; ln -s src/util l; cd l; cd ../util; echo $?; (exit 3) & sleep 0.2; jobs
