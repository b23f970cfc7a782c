[[ a.txt == *.txt && a != b ]]; echo $?; p='a*'; [[ ab == $p ]]; echo $?; [[ ab == "$p" ]]; echo $?; [[ ab == @(ab|c) ]]; echo $?
[[ 1+1 -eq 2 && 10 -gt 9 && 10 < 9 ]]; echo $?; [[ ! ( -z a || -n '' ) ]]; echo $?; [[ '' ]]; echo $?; [[ 08 -eq 8 ]]; echo $?
x='a b'; [[ $x == 'a b' &&⏎ -n $x ]] && echo yes
[[ a b ]]
[[ -f ]]
[[ v1.22.3 =~ ^v([0-9]+)\.([0-9]+)(-rc)?(\..*)$ ]]; declare -p BASH_REMATCH; [[ a =~ b ]]; echo $? ${#BASH_REMATCH[@]}
[[ abcd =~ a|ab|abc ]]; echo $BASH_REMATCH; [[ aaa =~ (a{1,2})(a*) ]]; echo ${BASH_REMATCH[@]}
r='^\w+\s[[:digit:]]{2}\b'; [[ 'ab 12 c' =~ $r ]]; echo $? $BASH_REMATCH; [[ a.b =~ a"."b && ! axb =~ a'.'b ]]; echo $?
[[ 'a b' =~ (a b|c) ]]; echo $?; r='[\]'; [[ '\' =~ $r ]]; echo $?; r='('; [[ a =~ $r ]]; echo $?; [[ é =~ ^.$ ]]; echo $?
shopt -s nocasematch; [[ ABC == a* && ABC =~ b ]] && case X in x) echo yes;; esac
x=; a=(1); [[ -v x && ! -v u && -v a[0] && ! -v a[1] && -o braceexpand && ! -o errexit ]]; echo $?
for t in e f d s x L; do for f in a.txt src empty run.sh link.txt missing ''; do eval "[[ -$t \$f ]]"; echo -n $?; done; echo; done
[[ a.txt -ef link.txt && ! a.txt -ef b.txt && -c /dev/null ]]; echo $?; echo | [[ -p /dev/stdin && ! -t 0 ]]; echo $?
# known failure: a regular expression has no back-references
r='(a)\1'; [[ aa =~ $r ]]
