echo; echo a  b; echo -n a; echo -nx; echo -- -n; echo - -e
echo -e 'a\tb\x41\0101\101\u00e9\\\q' '\cnever'; echo -eE 'a\n'; echo -ne '\xff' | od -An -tx1
shopt -s xpg_echo; echo 'a\tb'
env echo -n a b; cat a.txt | xargs echo
