a=1 b=$a; a+=2; echo $a $b; a=3 env | grep ^a=; echo $a
f() { echo $x; x=inner; }; x=outer; x=temporary f; echo $x
f() { local x=1 y; g; echo $x ${y-unset}; }; g() { x=2; }; x=0 y=0; f; echo $x
f() { local x=1; unset x; echo ${x-unset}; }; g() { local x=1; h; echo $x; }; h() { unset x; }; x=0; f; g
f() { declare a=1; declare -g b=2; local c=$(false); echo $?; local; }; f; echo ${a-unset} $b; local d
readonly r=1; r=2; echo same line⏎unset r; declare r=3; r=4 echo prefix; echo $r
export a=1 b; c=2; export c; export -n a; env | grep '^[abc]='; declare -p a b c missing
set -a; a=1; set +a; b=2; env | grep '^[ab]='
declare -l l=ABC; declare -u u=abc; u+=d; declare -p l u; declare 1a=b
a=(x 'y z' [5]=w); a+=(v); a[-1]+=u; unset 'a[0]'; declare -p a; echo ${#a[@]} ${!a[@]} "${a[@]:2:1}" ${#a[1]} $a.
a=(1 2 3); a=("${a[@]:1}" "${a[0]}"); a=x; echo ${a[@]}; s=x; s+=(y); declare -p s; a[-9]=1
declare -A m=([one]=1 [two]=2 ['a b']=3 [4]=$'\n'); m+=([one]+=0); unset 'm[two]'; declare -p m; echo ${!m[@]} ${#m[@]}
declare -A m; for i in {1..60}; do m[key$i]=$i; done; echo ${m[@]}
declare -A m=(a 1 b 2); [[ -v m[a] && ! -v m[c] ]] && echo "${m[@]@K}"; declare -a m
f() { local a=("$@") b; local -A m=([k]="$1"); declare -p a b m; }; f 'x y' z
s='(a "b c")'; declare -a a=$s; declare b=$s; declare -p a b; eval "c=$s"; echo ${#c[@]}
declare -n r=x; r=1; echo $x ${!r}; unset r; echo ${x-unset}; unset -n r; declare -p r
f() { local -n out=$1; out+=(b); out[5]=c; }; a=(a); f a; declare -p a
declare -A m; declare -n r='m[k]'; r=v; echo ${m[k]}; a=1 b=2; declare -n p; for p in a b; do echo $p; done
declare -n a=b b=a; echo "[$a]"; declare -n c=c
f() { echo ${FUNCNAME[*]} ${BASH_LINENO[*]} $LINENO; caller 0; }⏎g() { f; }⏎g
echo 'echo ${BASH_SOURCE[0]} $LINENO $1; return 3; echo never' > lib; . ./lib arg; echo $? $#
echo a b; echo $_; echo $BASH_SUBSHELL $(echo $BASH_SUBSHELL); [ $$ = $BASHPID ] && ([ $$ != $BASHPID ]) && echo pids
SECONDS=100; echo $((SECONDS / 10)) ${BASH_VERSINFO[0]}; echo $-
f() { echo exported $1; }; export -f f; bash -c 'f a'; echo b | xargs bash -c 'f $0'; unset -f f; bash -c f
x=$'a\nb' y='c d' z=(1); set | grep '^[xyz]='
for ((i = 0; i < 20000; i++)); do s+=x; a+=($i); done; echo ${#s} ${#a[@]}
declare -A m; for k in '$(echo x)' "it's" 'a]'; do m[$k]=1; [[ -v m[$k] ]] && unset m["$k"]; done; declare -p m
f() { local v=own; v=temporary eval 'local v=inner; echo $v'; echo $v; }; v=outer f
f() { echo ${BASH_ARGC[@]} / ${BASH_ARGV[@]}; }; g() { f c; }; set -- x y; shopt -s extdebug; g a b
echo 'echo ${BASH_ARGV[0]}' > s; . ./s
EXECIGNORE='*/ls'; type -t ls cat
TMOUT=1; sleep 1.3 | { read x; echo $?; }
pushd src > /dev/null; DIRSTACK[1]=../docs; popd > /dev/null; ls
