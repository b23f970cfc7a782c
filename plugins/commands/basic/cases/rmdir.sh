rmdir src
mkdir e && rmdir e
rmdir -p nowhere/x
mkdir -p a/b/c; rmdir -p a/b/c
mkdir e; rmdir -v e
rmdir --ignore-fail-on-non-empty src
mkdir docs/e; rmdir -p --ignore-fail-on-non-empty docs/e
rmdir a.txt
