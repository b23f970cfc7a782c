mkdir -p docs src/util
echo dot > .hidden
printf '%s\n' one two three four > a.txt
printf '%s\n' one three four five > b.txt
cat > app.log <<'END'
2026-01-02 10:00:01 INFO start user=ann
2026-01-02 10:00:05 ERROR failed after 120ms
2026-01-02 10:01:00 INFO retry user=bob
2026-01-02 10:02:30 WARN slow 950ms
2026-01-02 10:03:00 INFO done
END
printf 'one\r\ntwo\r\n' > crlf.txt
printf '\x89PNG\r\n\x00\xff\xfe\x80tail' > data.bin
printf '%s\n' name,city,age ann,Oslo,31 bob,Lima,25 cy,Oslo,40 > data.csv
echo '# Guide' > docs/guide.md
: > empty
printf '%s\n' banana apple cherry app apple Date > fruit.txt
printf 'start\nend' > nonl.txt
printf '# Notes\n\nUse a.b or axb, with -v.\nThe end of the notes.\n\nthe rest\n' > notes.md
printf '#!/usr/bin/env bash\necho "$# $1"\n' > run.sh
printf '// todo: document\npub fn helper() -> u32 {\n    42\n}\n' > src/lib.rs
printf 'fn main() {\n    // TODO: more\n    todo!()\n}\n' > src/main.rs
printf 'def run():\n    pass\n' > src/tool.py
echo 'pub fn read() {}' > src/util/io.rs
echo spaced > 'with space.txt'
chmod 755 run.sh
ln -s a.txt link.txt
mkdir -p odd/empty odd/.cache
head -c 1500 /dev/zero > odd/zeros
echo > odd/é
echo > "odd/it's"
echo > odd/$'new\nline'
echo > 'odd/[x].tmp'
chmod 600 odd/zeros
ln -s nowhere odd/dangling
ln -s ../docs odd/docs
touch -d '2020-01-02 03:04:05.25' notes.md
touch -d 2021-06-07 data.csv
