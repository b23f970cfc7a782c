sh -c 'echo "$0 $1"; exit 2' a b
echo 'x=1; [ $x = 1 ] && echo $((x + 1))' | sh
sh -ec 'false; echo never'
find src -name '*.py' -exec sh -c 'wc -l < "$1"' _ {} \;
