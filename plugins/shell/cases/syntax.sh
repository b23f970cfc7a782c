echo a; echo b⏎⏎# comment⏎echo c # more⏎echo d#e
ec\⏎ho a \⏎ b; i\⏎f true; then echo c; fi
echo a &&⏎echo b ||⏎echo c; echo d |⏎cat
echo first⏎if then⏎echo never
echo first; )
echo 'open
echo "open $(echo
echo ${open
{ echo a }
{ echo a; } }
for in in in; do echo $in; done; echo if then fi
if true; then :; elif; fi
case a in (a|b) echo 1;& c) echo 2;;& *) echo 3;; esac; case x in esac
echo $(case a in a) echo b;; esac) $( (echo c) ) $((echo d); (echo e))
((echo a); (echo b)); (( (1 + 2) * 3 == 9 )) && echo c
echo $(# comment )⏎echo a)
echo `echo \`echo a\`` "`echo \"b  c\"`" `echo '\$x'`
echo $'a\tb\x41\101\u00e9\'\cA' | od -An -c; echo $"c" "$'d'" a$ "$"
f() ( echo a ); function g { echo b; }; function h() { echo c; }; a-b.c() { echo d; }; f; g; h; a-b.c
f() echo a
for i in a b; { echo $i; }; set -- c d; for i; do echo $i; done; for ((;;)) { break; }
! true; echo $?; ! ! true; echo $?; ! true | false; echo $?
a=(1⏎ # comment⏎ 2 [5]=3); echo ${!a[@]}; b[1 + 1]=x; echo ${!b[@]}
echo a=(b)
echo @(a|b).txt
shopt -s extglob⏎echo @(a|b).txt !(*.*)
shopt -s expand_aliases; alias e='echo ' w=word ls='ls -d'⏎e w w; ls src; \e x
shopt -s expand_aliases; alias begin='{' end='}' e=echo⏎begin e a; end; x=1 e b; echo $(e c)
alias e=echo⏎e a
alias a='b c' "q=it's"; alias; alias a missing; unalias a; alias; unalias a
echo ${a b}; echo same line⏎echo next line
false && echo ${a b}; echo fine
echo caf$'\xe9' | od -An -tx1; printf 'echo \xff\xfe\n' > s; bash s | od -An -tx1
f() { a=1 b >o 2>&1 <i; if a; then b; elif c; then d; else e; fi; for i in 1 2; do x & done; while a; do b | c && d; done; }; declare -f f
f() { case $1 in a|b) x;; c) ;; *) y; z;& esac; ((a++)); [[ -n $a && ( b == c* || ! -f d ) ]]; (a; b); { c; } > o; g() { :; }; }; type f
f() { for ((i = 0; i < 2; i++)); do :; done; cat <<EOF⏎a $b⏎EOF⏎}; declare -f f
f() { cat <<EOF⏎a $b⏎EOF⏎echo after; for ((i = 0; i < 2; i++)); do :; done; }; declare -f f
a=(1 ; 2); echo same line⏎echo next line
echo $(if); echo never
f() { cat <<E | tr a b⏎a⏎E⏎a; b; cat <<E && c⏎E⏎d > e; f; cat <<E &⏎E⏎g; h; }; declare -f f
f() { if a; then cat <<E⏎E⏎fi; b; g() { cat <<E⏎E⏎}; c; (cat <<E 3<&-⏎E⏎); d; e; }; declare -f f
f() { a "b\⏎c"; if d; then e; fi; }; export -f f; printenv BASH_FUNC_f%%
x=ab; echo "$\⏎x" "${x\⏎}" "${u:\⏎-d}" `echo 'a\⏎b'` 'c\⏎d'; a\⏎b=1; c+\⏎=\⏎(1 2); echo $ab ${c[1]}
