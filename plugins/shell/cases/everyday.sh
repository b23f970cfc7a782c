# Command lines of the kinds that coding agents write.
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
timeout 0.05 sleep 5; echo $?
date -u -d @86400 +%Y-%m-%dT%H:%M:%S
expr 3 + 4
while getopts ab: o -a -b x; do echo $o $OPTARG; done
read -r line; echo "$? [$line]"
D=; [ -d "$D" ] && cd "$D" && rm -rf ./*
test -e "" || test ! -r "" && [ -z "" -a "" = "" ] && echo none
