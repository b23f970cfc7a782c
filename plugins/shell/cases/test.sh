t() { test "$@"; echo -n "$? "; }; t; t ''; t -n; t ! a; t -z ''; t a = a; t ! = !; t '(' a ')'; t ! a = b; t a -a ''; t '' -o a
t() { test "$@"; echo -n "$? "; }; t 1 -lt 2 -a '(' a = b -o ! -d a.txt ')'; t ' 1' -eq 1; t a '<' b; t -v t; t a.txt -nt missing
test a -eq 1; echo $?; test a b; echo $?; test a b c; echo $?; test a = b c d; echo $?
env test -f a.txt; echo $?; find . -name '*.md' -exec test -s {} \; -print | sort
