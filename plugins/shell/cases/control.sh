for i in 1 2 3; do for j in a b; do [ $i = 1 ] && continue 2; [ $i = 3 ] && break 2; echo $i$j; done; done
i=0; until ((i == 2)); do echo $((i++)); false; done; echo $?; break; echo $?
f() { for i in 1 2; do return 300; done; }; f; echo $?; return; echo $?
f() { if (($1)); then f $(($1 - 1)); else echo ${#FUNCNAME[@]}; fi; }; f 1000
FUNCNEST=5; f() { f; }; f; echo same line
f() { (($1 < 2)) && echo 1 || echo $(($1 * $(f $(($1 - 1))))); }; f 20
set -- a b c; shift; echo $@; shift 5; echo $?; shift 2; echo $#
(exit 3); echo $?; (x=1; exit); echo ${x-unset}; exit 256
exit abc
select x in a b; do echo "$x $REPLY"; done <<< $'2\n7'; echo $?
set -e; false && true; ! true; if false; then :; fi; false || true; false | true; echo alive; (false); echo never
set -e; f() { false; echo ignored; }; f && echo a; x=$(false; echo b); echo $x; f; echo never
set -e; shopt -s inherit_errexit; x=$(false; echo b); echo never
set -e; f() { local x=$(false); echo alive; ((0)); echo never; }; f
set -e; { :; } < missing; echo never
set -o pipefail; (exit 2) | (exit 3) | true; echo $? ${PIPESTATUS[@]}; yes | head -1; echo $?
x=1; echo 2 | read x; echo $x; shopt -s lastpipe; echo 3 | read x; echo $x
f() { echo $x ${a[1]}; }; x=1; a=(p q); f | { cat; f; } | while read l; do echo "<$l>"; done | cat
{ set -x; x=1; a=(1 2); echo "a b" $(echo c) ''; [[ $x == 1 ]]; ((x++)); for i in 1; do :; done; y=2 true; } 2>&1
PS4='$LINENO: '; exec 2>&1; set -x; echo a⏎echo b
f() { local -; set -f; echo *.md; }; f; echo *.md; set -o | grep -E 'errexit|braceexpand'; set -o nosuch
set -n; echo never
shopt -s extglob; shopt -p extglob dotglob; shopt -q nullglob; echo $?; shopt -s nosuch; shopt -po errexit
TIMEFORMAT=%0R; { time sleep 0.01; } 2>&1; time -p true
eval 'a=1; echo $a'; eval 'if'; echo $?; eval; for i in 1; do eval break; echo never; done
command_not_found_handle() { echo "no $1 $2"; return 5; }; nosuch a; echo $?
./a.txt; echo $?; ./src; echo $?; ./missing; echo $?; ''; echo $?
echo 'a=(1 2); echo ${#a[@]} $0 $1' > s; chmod +x s; ./s x; PATH=.:$PATH; s y
exec echo replaced; echo never
(exec false); echo $?; exec nosuch; echo never
echo() { builtin echo "<$*>"; }; echo a; command echo b; builtin nosuch
f() { :; }; type -t f if cd sed nosuch; command -v f cd; command -V cd; type nosuch
hash sed; hash -t sed > /dev/null; hash -r; hash; hash nosuch
enable -n true; type -t true; enable true; type -t true
f1() { :; }; f2() { :; }; v_a=1; compgen -A function; compgen -v v_; compgen -W 'ab ac b' a; compgen -d s; declare -F
cd src/util; echo ${PWD##*/}; cd ..; cd -  > /dev/null; echo ${OLDPWD##*/}; cd missing; cd io.rs; cd a b
ln -s src/util l; cd l; cd ..; ls -d l; CDPATH=src; cd util > /dev/null; ls
HOME=$PWD; pushd src; pushd util; dirs -v; pushd +2; popd; popd; popd
umask 022; umask; umask -S; umask g-rx,o=; umask -p; umask 9
while getopts :ab:c o -acb1 -x -b; do echo "$o ${OPTARG-unset} $OPTIND"; done
set -- -a -- -b c; while getopts ab o; do echo $o; done; shift $((OPTIND - 1)); echo $@; OPTIND=1; getopts a o -z; echo $o
set -- -ab; f() { local OPTIND; getopts x o -x; }; getopts ab o; f; getopts ab o; echo $o
set -e; readonly r; r=1⏎echo never
set -u; cat > $u; echo alive
{ set -x; declare -a a=(1 'b c') b; } 2>&1
history; echo $?
set -e; f() { local x=local; trap 'echo "[$x]" ${FUNCNAME[*]} $1' EXIT; false; }; (f a) | cat; f b
trap 'echo bye' EXIT; (trap 'echo sub' EXIT; { exit; } > one); { exit 1; } > two
trap 'false; return' USR1; f() { kill -USR1 $$; echo never; }; f; echo $?
select x in {100..129}; do break; done <<< 2 2>&1; COLUMNS=20; select x in a bbb {c..k}; do break; done <<< 1 2>&1
exec 2>&1; set -x; [[ a == "a é"* ]]
command_not_found_handle() { echo "no $1"; }; command nope; unset -f command_not_found_handle; unset PATH; ls
echo 'case $0 in /*) echo absolute; esac' > s; chmod +x s; ./s; exec ./s
