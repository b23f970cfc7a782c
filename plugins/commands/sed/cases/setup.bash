sample_files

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
