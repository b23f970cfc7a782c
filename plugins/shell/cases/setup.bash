mkdir -p docs src/util
echo dot > .hidden
printf 'one\ntwo\nthree\nfour\n' > a.txt
printf 'one\nthree\nfour\nfive\n' > b.txt
printf 'one\r\ntwo\r\n' > crlf.txt
printf '\x89PNG\r\n\x00\xff\xfe\x80tail' > data.bin
printf 'name,city,age\nann,Oslo,31\nbob,Lima,25\ncy,Oslo,40\n' > data.csv
echo '# Guide' > docs/guide.md
: > empty
printf 'banana\napple\ncherry\napp\napple\nDate\n' > fruit.txt
printf 'start\nend' > nonl.txt
echo '# Notes' > notes.md
printf '#!/usr/bin/env bash\necho "$# $1"\n' > run.sh
chmod 755 run.sh
printf '// todo: document\npub fn helper() -> u32 {\n    42\n}\n' > src/lib.rs
printf 'fn main() {\n    // TODO: more\n    todo!()\n}\n' > src/main.rs
printf 'def run():\n    pass\n' > src/tool.py
echo 'pub fn read() {}' > src/util/io.rs
echo spaced > 'with space.txt'
ln -s a.txt link.txt
