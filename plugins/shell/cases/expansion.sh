echo {a,b}{1..3} x{,y} {a,{b,c}d} {a} {} {a,b "{a,b}" \{a,b} {1..a}
echo {05..10..2} {3..-1} {a..e..2} {-01..1} {Z..X}
echo {1..400}{1..400} | wc -w
HOME=/h; echo ~ ~/a a~ "~" ~nosuchuser a=~/b:~/c; x=~:~/d; echo $x ${u:-~}
x='  a  b  '; printf '[%s]' $x "$x" 1${x}2 ''$x""; echo
IFS=:; x=':a::b:'; printf '[%s]' $x; IFS=': '; x=' a : b  :: c '; printf '[%s]' $x
IFS=; x='a b'; set -- c 'd e' ''; printf '[%s]' $x $@ $* "$*"
set -- a 'b c' ''; printf '[%s]' "$@" $@ "$*" "x$@y"; IFS=-; x=$*; y=$@; echo "$x $y $*"
set --; f() { echo $#; }; f "$@"; f "$*"; f "$@"""; f "${u[@]}" $u; f "${u[@]:-}"; f "${u[@]+"${u[@]}"}"
e=; echo "${u-a} ${e-b} ${e:-c} ${u+d} ${e+e} ${e:+f} ${u=g} $u ${e:=h} $e"
printf '[%s]' ${u:-a b} "${u:-a b}" ${u:-"a b"} ${u:-'a b'} "${u:-'a b'}" "${u:-"a}b"}" "${u:-\}}"
echo ${u:?is needed}; echo never
(echo ${u?}); echo $?
set -u; echo "${a[@]}" "$@" ${u:-ok}; echo $u; echo never
p=a/b.c/d.tar.gz; echo ${p#*/} ${p##*/} ${p%.*} ${p%%.*} ${p#x} ${p#"a/"} "${p%'.gz'}"
s='a*b*c'; p='*'; echo "${s/$p/x}" "${s/"$p"/x}" "${s//\*}" "${s/#a/x}" "${s/%c/x}" "${s/#/x}" "${s//[ac]/<&>}" "${s//b/\&}"
p=/a/b; echo ${p//\//_} ${p////_} ${p///}
s=abcdef; echo ${s:2} ${s:1:2} ${s: -2} ${s:(-3):2} ${s:1:-1} ${s:9}. ${s::2} ${s:1?2:3:1}; echo ${s:4:-3}
set -- a b c d; echo ${@:2} ${@:2:1} ${@: -1} ${#} ${#1} ${!#} "${@/#/-}" ${10}.
s=grüße; echo ${#s} ${s:2:2} ${s^^} ${s/?ß/x} ${s%??}; LC_ALL=C; echo ${#s}
s='hello World'; echo ${s^} ${s^^[lo]} ${s,,} ${s~~} ${s@U} ${s@u} ${s@L}
s="it's"; t=$'a\nb'; e='a\tb'; declare -ir n=1; echo "${s@Q} ${t@Q} ${e@E} ${n@a} ${n@A} ${s@A} ${u@Q}."
x=y; y=z; a=(p q); r='a[1]'; all='a[@]'; echo ${!x} ${!r} "${!all}" ${!x:-d} ${!x^}; echo ${!u}
my_a=1 my_b=2; echo ${!my_*} "${!my_@}"
x=$(printf 'a\n\nb\n\n'); echo "[$x]"; x=$(exit 3); echo $?; x=$(printf 'a\0b'); echo $x
x=1; y=$(x=2; cd src; echo $x); echo $x $y; ls -d src
echo *.txt; echo ?.txt [ab].* [!a-c]*.txt src/*/*.rs */ .h* "*".txt no*
x='*.csv'; echo $x "$x"; set -f; echo $x *.md
shopt -s nullglob; echo no* a.t*; shopt -s failglob; echo no*; echo same line
shopt -s dotglob nocaseglob; echo *DD* A.*
shopt -s globstar; echo **/; echo src/**; echo **/util/*.rs
GLOBIGNORE='a*:*.txt'; echo *
for f in *' '*; do cat "$f"; done; echo [[:alpha:]].txt [] [a
shopt -s extglob⏎s='  a b  '; echo "[${s##+( )}]" "[${s%%*( )}]" "${s//@(a|b)/x}"; case ab in !(a*)) echo 1;; ?(a)+(b)) echo 2;; esac
s=$(printf 'a%.0s' {1..60}); [[ $s == *a*a*a*a*a*a*a*a*b ]] || echo quick
PS1='\\ $((1 + 1)) \101\n'; echo "${PS1@P}"
: > $'caf\xe9'; printf '%s\n' caf? *$'\xe9' | od -An -c
set -- a b; IFS=:; w=$@ x=${@#c} y=${@^} z="${@^}"; echo "$w,$x,$y,$z"
echo ~root ~root/a ~no-such-user
p() { printf '[%s]' "$@"; echo; }; set -- a 'b c' '' d; p "$@${*#x}"; p "${*@Q}$@"; p "$@$*"; p "$@""${*#x}"; IFS=:; p "${e[@]}${*:2}"
IFS=:; set -- a b; v="${@#x}"; echo "$v"; [[ "${@#x}" == 'a b' ]] && case "${@^}" in 'A B') printf '[%s]' ${1+$@}; esac
IFS=$'\n\t'; set -- a b; v=(a b); cat <<E⏎$* ${v[*]} ${*#x}⏎E
a=(''); r='a[@]'; echo "[${!r:-null}] [${a[@]:-null}]"
shopt -s nocasematch; [[ a == [[:upper:]] ]]; echo $?; [[ a == [A-C] ]]; echo $?
p() { printf '[%s]' "$@"; echo; }; set -- a '' ''; for IFS in ' ' :; do p "$@${*#x}" "$@${*#x}"y "$@${*:1:2}"y; done
