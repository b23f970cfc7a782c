mkdir -p docs src/util
printf 'one\ntwo\nthree\nfour\n' > a.txt
printf 'one\nthree\nfour\nfive\n' > b.txt
printf 'one\r\ntwo\r\n' > crlf.txt
printf 'start\nend' > nonl.txt
printf 'caf\xe9\nna\xefve\n' > latin1.txt
printf '\x89PNG\r\n\x00\xff\xfe\x80tail' > data.bin
printf '# Guide\n' > docs/guide.md
printf '// todo: document\npub fn helper() -> u32 {\n    42\n}\n' > src/lib.rs
printf 'fn main() {\n    // TODO: more\n    todo!()\n}\n' > src/main.rs
printf 'def run():\n    pass\n' > src/tool.py
printf 'pub fn read() {}\n' > src/util/io.rs
printf 'spaced\n' > 'with space.txt'
seq 9 > f
: > empty
ln -s a.txt link.txt
touch -d '2020-01-02 03:04:05' ./*.txt f
