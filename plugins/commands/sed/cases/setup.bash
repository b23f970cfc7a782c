# A small project.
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

# Files to edit.
cat > app.py <<'END'
import os
import sys


class Parser(Base):
    """Reads a/b.txt."""

    def parse(self, text, strict=False):
        if text is None:  
            raise ValueError("no text: %s\n" % self.name)
        items = [x.strip() for x in text.split(',')]
        return items[0] * 2 + len(items)

    def close(self):
        pass  # TODO: café
END
chmod 750 app.py
seq 10 > n
ln -s n link
printf 'foo bar baz\nFoo foo FOO\n\nabab aab\n\ta|b+c? {x} [y] (z) ^$ \\ & /\n' > w
printf '[main]\nname = demo\nport=8080\n\n[extra]\n# off\nurl=http://a.b/c?d=1&e=2\n' > conf
printf 'one\r\ntwo\r\n\r\nthree\r\n' > crlf
printf '\xef\xbb\xbfone\ntwo\n' > bom
printf 'start\nend' > nonl
printf 'caf\xe9 x\nplain\n\xff\xfe\x00z\n' > latin
printf 'foo 1\ncaf\xe9 foo\nfoo 3\nbar\n' > mixed
printf 'héllo wörld ÉÀ ß\n日本語 text\n' > utf
printf 'a\nb\0c\0d' > nul
printf '#n\n# a comment\n/2/,/4/{\n  s/$/!/\n  p\n}\n$a\\\n  last\\\nlines\n' > script
mkdir sub
echo x > sub/f
