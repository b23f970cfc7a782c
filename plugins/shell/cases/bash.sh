bash -c 'echo $0 $# "$@"' name a 'b c'; bash -c 'exit 3'; echo $?
echo 'echo $0 $1 ${BASH_SOURCE[0]}; f() { echo ${FUNCNAME[@]}; }; f' > s; bash s a; bash -- s -b
printf 'read x\ndata\necho $x $1\ncat\nrest\n' | bash -s arg
bash <<'EOF'⏎for i in 1 2; do⏎  echo $i⏎done⏎cat <<END⏎text⏎END⏎EOF
bash -euo pipefail -c 'echo $-; false | true; echo never'; echo $?
bash -O extglob +B -c 'echo @(a).txt {a,b}'
echo 'echo a; if' > s; bash -n s; echo $?; bash -n run.sh; echo $?
bash -x run.sh a 2>&1; bash -v run.sh 2>&1
echo 'echo $u; echo never' > s; bash -u s; echo $?
bash missing; echo $?; bash src; echo $?; bash data.bin; echo $?
bash -c; echo $?; bash -Z; echo $?; bash --nosuch; echo $?
bash --version | grep -c 'version 5\.2'; bash --help | grep -c -m1 Usage
echo 'x=set' > env; BASH_ENV=./env bash -c 'echo $x'
env 'a.b=1' bash -c 'env | grep ^a.b'; env -i bash -c 'ls a.txt'
bash <(echo 'echo $1') a; source <(echo 'x=1'); echo $x
echo 'echo other' > f; printf 'echo first\nexec < f\necho never\n' | bash
