# In-place edits of the kinds that coding agents write. ⏎ is a newline.

# a, i and c on one line
sed -i '1a\    if x:\n        y' app.py
sed -i '9a\            return None' app.py
sed -i '9a            return None' app.py
sed -i '9a \            return None' app.py
sed -i '9i\        if not text:\n            return []\n' app.py
sed -i '9i \ \ \ \ # checked' app.py
sed -i '12c\        return items' app.py
sed -i '9,10c\        if text is None:\n            return []' app.py
sed -i '/def close/,/pass/c\    def close(self):\n        self.file.close()' app.py
sed -i '/def close/,$c\    close = None' app.py
sed -i '/^import sys/a import re' app.py
sed -i '/^import sys/a\import re' app.py
sed -i '/^import sys/a\\nimport re' app.py
sed -i '/^import sys/a\nimport re' app.py
sed -i '/^import sys/a \\nimport re' app.py
sed -i '/^import sys/a\\' app.py
sed -i '/^import sys/a\\n' app.py
sed -i '/^import sys/a\\timport re' app.py
sed -i '/^import sys/a\timport re' app.py
sed -i '/^import sys/a \\timport re' app.py
sed -i '/^import sys/a \timport re' app.py
sed -i '/^import sys/a\ ' app.py
sed -i '/^import sys/a\\    x = 1' app.py
sed -i '1i from __future__ import annotations' app.py
sed -i '1i#!/usr/bin/env python3\n# -*- coding: utf-8 -*-' app.py
sed -i '1ifrom a import b; c = {1}' app.py
sed -i '$a\\n\ndef main():\n    print("a\\nb")' app.py
sed -i '$ a # the end' app.py
sed -i '8a\        pattern = r"\\d+\\.\\w*"' app.py
sed -i '8a\        pattern = r"\d+\.\w*\s\b"' app.py
sed -i '8a\        path = "C:\\temp\\new"' app.py
sed -i '8a\        s = \x27it\x27 + "\x41\o101\d065"' app.py
sed -i '8a\        total = a + \\\n            b' app.py
sed -i "8a\\        if x == 'a':\\n            return \"b\"" app.py
sed -i "8a\        if x:\n            y" app.py
sed -i '8a\        # naïve – ünïcode ✓' app.py
sed -i '8a\        x = a & b  \1 $HOME' app.py
sed -i '/pass/!c\gone' app.py
sed -i '2,4!c\gone' app.py
sed -i '4,2c\once' app.py
sed -i '14,99c\never closed' app.py
sed -i '$c\last' nonl
sed -i '$a\more' nonl
sed -i '$i\more' nonl
sed -i '$a\' nonl
sed -i -e '$a\' n
sed -i '1i\top' empty
sed -i '2a\new' crlf
sed -i '2a\new\r' crlf
sed -i '1i\top' bom

# a, i and c on several lines
sed -i '8a\⏎        if not text:\⏎            return []' app.py
sed -i '8a\⏎        a\⏎\⏎        b⏎' app.py
sed -i '8a\⏎\        a\⏎\        b' app.py
sed -i '8a\⏎\tone\⏎\ttwo' app.py
sed -i '8i\⏎\⏎    @property' app.py
sed -i '8i\    @one\⏎    @two' app.py
sed -i '8i\    @one\n\⏎    @two' app.py
sed -i '9,12c\⏎        """Doc.\⏎\⏎        More.\⏎        """\⏎        return 1' app.py
sed -i '8a\⏎        first⏎        second' app.py
sed -i '8a\⏎        first\⏎' app.py
sed -i '8a\⏎        first\' app.py
sed -i '/class Parser/{⏎a\⏎    x = 1⏎}' app.py
sed -i '/class Parser/{a\    x = 1⏎}' app.py
sed -i '/class Parser/{a\    x = 1}' app.py
sed -i '/class Parser/{n;a\    x = 1⏎}' app.py
sed -i '/class Parser/,/def /{/def /i\    x = 1\n⏎}' app.py
sed -i '2,4{c\gone⏎}' app.py
sed -i '$!N;c\pair' n
sed -i -e '1a\' -e 'one\' -e '  two' app.py
sed -i -e '/class/{' -e 'a\    x = 1' -e '}' app.py
sed -i -e '1i\a' -e '1i\b' -e '1a\c' -e '1a\d' app.py
sed -i '1a\⏎one⏎3i\⏎two⏎5d' app.py

# s
sed -i 's/strict=False/strict=True/' app.py
sed -i 's/import os/import os\nimport re/' app.py
sed -i 's/import os/&\⏎import re/' app.py
sed -i 's/import os/import os⏎import re/' app.py
sed -i 's/items\[0\] \* 2/items[-1] * 3/' app.py
sed -i 's/items[0] * 2/missed/' app.py
sed -i 's/len(items)/len(items) - 1/' app.py
sed -i 's/len\(items\)/missed/' app.py
sed -i -E 's/len\((\w+)\)/size(\1)/' app.py
sed -i -E 's/len(items/x/' app.py
sed -i 's/def parse(self, text, strict=False):/def parse(self, text, *, strict: bool = False) -> int:/' app.py
sed -i 's/^\(\s*\)pass/\1self.done = True\n\1return/' app.py
sed -i -r 's/^( +)return (.*)$/\1result = \2\n\1return result/' app.py
sed -i 's/%s\\n"/%r\\t"/' app.py
sed -i 's/%s\n"/missed/' app.py
sed -i "s/split(',')/split(\"; \")/" app.py
sed -i 's/split(\x27,\x27)/split(\x22;\x22)/' app.py
sed -i 's/a\/b.txt/c\/d.txt/' app.py
sed -i 's|a/b.txt|c/d.txt|' app.py
sed -i 's#a/b#c\#d#' app.py
sed -i 's/a/b.txt/c/' app.py
sed -i 's/[[:space:]]*$//' app.py
sed -i 's/[ \t]\+$//' app.py
sed -i 's/\s\+$//' app.py
sed -i 's/    /\t/g' app.py
sed -i '9,12s/^/    /' app.py
sed -i '9,12s/^    //' app.py
sed -i '9,+2 s/^ \{4\}/# /' app.py
sed -i 's/\bitems\b/parts/g' app.py
sed -i 's/\<text\>/source/2g' app.py
sed -i 's/\(self\)\.\(name\)/\1._\u\2/' app.py
sed -i -E 's/def (\w)(\w*)/def \U\1\E\2/' app.py
sed -i 's/import \(os\|sys\)/import \1 as _\1/' app.py
sed -i -E 's/\b(os|sys)\b/"\1"/' app.py
sed -i 's/None:/None and a \& b:/' app.py
sed -i 's/None:/None && b:/' app.py
sed -i 's/"""\(.*\)"""/# \1/' app.py
sed -i 's/".*?"/lazy/' app.py
sed -i -E 's/".*?"/not lazy/' app.py
sed -i 's/café/tea/' app.py
sed -i 's/caf./tea/' app.py
sed -i '0,/def /s//async def /' app.py
sed -i '0,/self/{s/self/this/}' app.py
sed -i '/def parse/,/^$/ s/text/data/g' app.py
sed -i '/def parse/,/def close/{/def close/!d}' app.py
sed -i '/def close/{n;s/pass/return/}' app.py
sed -i '/def close/{N;s/\n */ /}' app.py
sed -i '/if text/{N;N;d;}' app.py
sed -i ':a;N;$!ba;s/import os\nimport sys/import os, sys/' app.py
sed -i -z 's/\n\n\n/\n\n/g' app.py
sed -i -zE 's/def close[^\n]*\n[^\n]*\n//' app.py
sed -i '/^$/N;/^\n$/D' app.py
sed -i -e :a -e '/^\n*$/{$d;N;ba' -e '}' app.py
sed -i 's/os/a/;s/sys/b/; s/Base/c/' app.py
sed -i 's/^port=.*/port=9090/' conf
sed -i '/^\[extra\]/,/^\[/ s/^# *//' conf
sed -i 's|^url=.*|url=https://x.y/?a=1\&b=2|' conf
sed -i -E 's/^(name\s*=\s*).*/\1"new"/' conf
sed -i '/^port/{h;s/=.*/=1/};${x;/^$/{s//port=1/;H};x}' conf
sed -i 's/\r$//' crlf
sed -i 's/$/\r/' n
sed -i 's/two$/missed/;s/one/1/' crlf
sed -i '1s/^\xEF\xBB\xBF//' bom
sed -i 's/end/END/' nonl
sed -i 's/x/y/;s/z/Z/' latin
sed -i 's/\xe9/é/' latin

# Deleting, moving and reading
sed -i 9,10d app.py
sed -i '1d;3,4d;$d' app.py
sed -i '/TODO/d' app.py
sed -i '/^\s*$/d' app.py
sed -i '/def close/,+1d' app.py
sed -i '$d' nonl
sed -i '1{h;d};2G' app.py
sed -i '8,12{H;d};${G}' app.py
sed -i '2r nonl' app.py
sed -i '/class/r /dev/stdin' app.py < n
sed -i -e '9,10{/raise/r n' -e 'd}' app.py
sed -i '2r missing' app.py
sed -i '0r n' app.py
sed -i 4q app.py
sed -i '4Q' app.py n
sed -n -i '1,2p' app.py

# Files and options
sed -i 's/o/0/;$s/$/!/;1d' app.py w conf nonl empty
sed -i.bak 1d app.py
sed -i.bak s/nothing// n
sed -ie 1d n
sed -i'old_*' 1d n
sed -i'sub/*.old' 1d n
sed -i.orig 1d sub/f
sed -i'*' 1d n
sed --in-place=.1 --expression=1d n
sed -Ei 's/(1)+/x/' n
sed -iE 's/(1)+/x/' n
sed 1d -i n
sed -i '' 1d n
sed -i -- 1d n
sed -i 1d missing n
sed -i 1d sub
sed -i 1d link
sed -i --follow-symlinks 1d link
sed -i 1d
sed -i 's/1/x/w /dev/stdout' n
sed -i '=;F' nonl
sed -i -f script n
