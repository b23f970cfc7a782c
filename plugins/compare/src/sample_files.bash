sample_files() {
    mkdir -p docs src/util
    echo dot > .hidden
    printf 'one\ntwo\nthree\nfour\n' > a.txt
    printf 'one\nthree\nfour\nfive\n' > b.txt
    cat > app.log <<'END'
2026-01-02 10:00:01 INFO start user=ann
2026-01-02 10:00:05 ERROR failed after 120ms
2026-01-02 10:01:00 INFO retry user=bob
2026-01-02 10:02:30 WARN slow 950ms
2026-01-02 10:03:00 INFO done
END
    printf 'one\r\ntwo\r\n' > crlf.txt
    printf '\x89PNG\r\n\x00\xff\xfe\x80tail' > data.bin
    printf 'name,city,age\nann,Oslo,31\nbob,Lima,25\ncy,Oslo,40\n' > data.csv
    echo '# Guide' > docs/guide.md
    : > empty
    printf 'banana\napple\ncherry\napp\napple\nDate\n' > fruit.txt
    printf 'caf\xe9 x\nplain\n' > latin
    printf 'start\nend' > nonl.txt
    printf '# Notes\n\nUse a.b or axb, with -v.\nThe end of the notes.\n\nthe rest\n' > notes.md
    printf '10\n9\n-1\n100\n2.5\n' > numbers.txt
    printf '#!/usr/bin/env bash\necho "$# $1"\n' > run.sh
    printf '// todo: document\npub fn helper() -> u32 {\n    42\n}\n' > src/lib.rs
    printf 'fn main() {\n    // TODO: more\n    todo!()\n}\n' > src/main.rs
    printf 'def run():\n    pass\n' > src/tool.py
    echo 'pub fn read() {}' > src/util/io.rs
    echo spaced > 'with space.txt'
    chmod +x run.sh
    ln -s a.txt link.txt
    touch -d '2020-01-02 03:04:05' a.txt
    touch -d '2021-06-07 08:09:10.5' b.txt
}
