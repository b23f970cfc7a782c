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

# Addresses
sed -n '2p;$p' n
sed -n '2,4p' n
sed -n '4,2p' n
sed -n '2,4!p' n
sed -n '0~3p' n
sed -n '2~3p' n
sed -n '2~0p' n
sed -n '2,~4p' n
sed -n '4,~4p' n
sed -n '2,+0p' n
sed -n '/[15]/,+1p' n
sed -n '/1/,/1/p' n
sed -n '0,/1/p' n
sed -n '/[27]/,4p' n
sed -n '2,0~4p' n
sed -n '4,0~4p' n
sed -n '$,3p' n
sed -n '2d;2,4p' n
sed -n '2,4d;2,3p' n
sed -n '3,4d;2,3p' n
sed -n '2 , 3 ! { p ; }' n
sed -n '\,a|b,p;\%/%p' w
sed -n '/foo/Ip' w
sed -n 'N;/^2$/Mp' n
sed -n '$=' n w nonl
sed -s -n '$=;1F' n w nonl
sed -n '$p' n empty
sed -n '$p' n missing
sed -s -n '/9/,/foo/p' n w
sed -n '$!F' nonl n

# Commands
sed '1!G;h;$!d' n
sed 'G' nonl
sed 'x' nonl
sed 'H;$!d;x' nonl
sed 'g' nonl
sed p nonl nonl
sed 'n;d' n
sed 'n;n;s/$/!/' n
sed 'N;N;s/\n/+/g' n
sed '$!N;P;D' nonl
sed 'a\x⏎N' nonl
sed 'a\x⏎n' n
sed ':a;s/^.\{1,4\}$/ &/;ta' n
sed 's/1/x/;T;s/$/!/' n
sed '2{bend};s/$/!/;:end' n
sed -n '3{p;q5}' n
sed 'a\x⏎3Q7' n
sed 'a\x⏎2q' nonl
sed q3 missing n
sed 2z n
sed = nonl
sed -n l w latin utf crlf
sed -n 'l 5' w
sed -n 'l 1' nonl
sed -n 'l 0' app.py
sed -n -l 20 l app.py
sed 'y/abc/xyz/' w
sed 'y/éö日/eo本/' utf
sed 'N;y/\n\t\\\//1234/' w
sed 'y/aa/bc/' w
sed 'R nonl' n
sed 'R /dev/stdin' nonl < n
sed -s '1R n' w nonl
sed 'r nonl' nonl
sed -n '/1/w out' n
sed -n '/nothing/w out' n
sed -n -e '1w out' -e '$w out' nonl
sed -n 'N;W out' n
sed -n '1w out⏎$r out' n
sed 'w /dev/stdout' nonl
sed 'w /dev/stderr' nonl
sed '1e echo hi' nonl
sed 's/^/echo /e' nonl
sed 's/^/echo /;e' nonl
sed -n 's/^/echo /pe' n
sed -n 's/^/echo /ep' n
sed 'v 4.2' n
sed '#n⏎2p' n
sed '#note⏎2p' n
sed '# no⏎2p # note' n
sed '' latin
sed ';;2d;;' n
sed '1{2!{p}};3{}' n

# s
sed 's/o/0/2' w
sed 's/o/0/2g' w
sed 's/foo/x/Ig' w
sed -n 's/o/0/gp' w
sed 's/x*/-/g' w
sed 's/a*/x/2' w
sed 's/\b/|/g' w
sed 's/\B/|/g' w
sed 's/\</(/g;s/\>/)/g' w utf
sed 's/^o*//g;s/o$/0/g' w
sed 's/\w\+/\u&/g' w utf
sed 's/.*/\L\u&/' w utf
sed 's/.*/\u\L&/' w
sed 's/.*/\U&x\Ey/' utf
sed -E 's/(x?)(foo)/\u\1\2/' w
sed 's/foo/\0\&\\\n\t\q/' w
sed 's/foo/\x26\x5c\cA/' w
sed 's&foo&[\&]&' w
sed 's1foo1\11' w
sed 'N;s/^/>/Mg;s/$/</Mg' w
sed 'N;s/.*/x/M' w
sed 'N;s/[^x]*/x/M' w
sed 'N;s/\`/>/Mg;s/\'"'"'/</Mg' w
sed '/foo/s//x/g' w
sed 's/\(o\)/\1/;s//[\1]/' w
sed 's/a/x/ ; p' w
sed 's/a/x/g p' w

# Regular expressions
sed 's/a\|ab\|aba/x/' w
sed -E 's/(a|ab)(c|bab)?/[\1,\2]/' w
sed -E 's/fo|foo|f/x/g' w
sed 's/a\?\(ab\)\?/[\1]/4' w
sed 's/\(ab\)\1/x/' w
sed -E 's/(.)\1/<&>/g' w utf
sed -E 's/(foo) \1/x/I' w
sed -E 's/(a*)b\1*/[\1]/g' w
sed -E '$!N;/^(.*)\n\1$/!P;D' w
sed -E 's/\b(\w+) \1\b/\1/' w
sed 's/a|b+c?/x/;s/{x}/y/;s/(z)/w/' w
sed -E 's/a\|b\+c\?/x/;s/\{x\}/y/;s/\(z\)/w/' w
sed 's|a\|b|x|' w
sed -E 's|a\|b|x|' w
sed 's/ ^$ /x/' w
sed 's/\(^f\|z$\)/x/g' w
sed 's/*/x/;s/^*/x/;s/\(*\)/x/' app.py
sed 's/\+/x/' w
sed 's/o\{2\}/x/;s/a\{,1\}b/y/;s/O\{1,\}/z/' w
sed -E 's/o{1}{2}/x/;s/a+*b/y/' w
sed -E 's/()|foo/x/' w
sed 's/[][]/x/g' w
sed 's/[^]a]/x/g' w
sed 's/[a-]/x/g;s/[/]/y/;s/[\]/z/' w
sed 's/[\t\n]/x/g' w
sed 's/[\w\.]/x/g' app.py
sed 's/[&~^-]/x/g' w
sed 's/[[.a.][=b=]]/x/g' w
sed 's/[[:upper:]]/U/g;s/[[:lower:]]/l/g;s/[[:punct:]]/p/g;s/[[:blank:]]/_/g' w utf
sed 's/[[:alpha:]]/a/g;s/[^[:print:]]/?/g' utf crlf
sed 's/[[:alnum:]]/a/g;s/[[:cntrl:]]/c/g;s/[[:graph:]]/g/2g' w utf
sed 's/[[:xdigit:]]/x/g;s/[[:digit:]]/d/g' conf
sed 's/\W/_/g' w utf
sed 's/\S\s/_/g' w
sed 's/\d\+/x/' conf
sed 's/\x5e/x/;s/\x2e/y/' w
sed 's/É/x/Ig' utf
sed 's/./x/g' utf latin
sed 's/[^a]/x/g' latin
sed 's/[^\x00-\x7f]/x/g' utf latin
sed 's/[\x80-\xff]/x/g' latin
sed 's/\xc3\xa9*/e/;s/\x00/0/' utf latin
LC_ALL=C sed 's/./x/g' utf latin
LC_ALL=C sed 's/[\x80-\xff]/x/g' utf latin
LC_ALL=C sed 's/[^[:print:]]//g;s/\w/\u&/' utf latin
LC_ALL=C sed 's/é/e/I;y/ö/oe/' utf

# Options
sed -z 's/^/>/' nul
sed -z 's/^/>/Mg' nul
sed -z 'N;G;l;=;F' nul
sed -z 'i\x⏎a\y' nul
sed -z '$!N;P;D' nul
sed -n p - n < w
sed -n p /dev/stdin < w
sed -f script n
sed -f - n < script
sed -u -b 2q n
sed --quiet --regexp-extended --expression 's/(1)/\1\1/p' n
sed -ne 1p -e2p n
sed --sandbox 2d n

# Errors
sed
sed -x p n
sed p missing n
sed p sub
sed -f missing n
sed --sandbox 'w out' n
sed 'w missing/out' n
sed k n
sed 1 n
sed 1,p n
sed 0p n
sed 0,3p n
sed +1p n
sed '1!!p' n
sed 1,2q n
sed pp n
sed '{p' n
sed 'p}' n
sed '1:a' n
sed : n
sed bx n
sed a n
sed -e a -e p n
sed r n
sed 'v 9.0' n
sed /a n
sed //p n
sed s/a/b n
sed s/a/b/x n
sed s/a/b/gg n
sed s/a/b/0 n
sed s/a/b/1g2 n
sed 's/a/\1/' n
sed 's//x/I' n
sed séaébé n
sed y/ab/c/ n
sed 's/\(a/x/' n
sed 's/a\)/x/' n
sed 's/\1/x/' n
sed 's/[a/x/' n
sed 's/[z-a]/x/' n
sed 's/[a-c-e]/x/' n
sed 's/[[:foo:]]/x/' n
sed 's/a\{1/x/' n
sed 's/a\{2,1\}/x/' n
sed 's/a\{99999\}/x/' n
sed 's/a**/x/' n
sed 's/\x5c/x/' n
sed -E 's/*a/x/' n
sed -E 's/(?:a)/x/' n
sed -E 's/a{x}/x/' n
sed -E 's/(a)|b\1/x/' n

# In a project
sed 's/apple/pear/' fruit.txt
sed 's/a/A/g' fruit.txt
sed 's/a/A/2' fruit.txt
sed -n '2,4p' fruit.txt
sed -n '$p' fruit.txt
sed -n '/ERROR/,/WARN/p' app.log
sed '2d' fruit.txt
sed '/^$/d' notes.md
sed -i 's/todo/done/g' src/main.rs src/lib.rs
sed -i.bak 's/apple/pear/' fruit.txt
sed -i '1i# heading' fruit.txt
sed -i '$a last' fruit.txt
sed -i '/cherry/c\plum' fruit.txt
sed -i 's/echo/printf/' run.sh
sed -E 's/(\w+),(\w+)/\2,\1/' data.csv
sed 's/\(a\)\(p\)/\2\1/' fruit.txt
sed -e 's/a/1/' -e 's/b/2/' fruit.txt
sed 's|/usr/bin|/opt|' run.sh
sed 's/.*/[&]/' fruit.txt
sed 's/\r$//' crlf.txt
sed -n '=' a.txt
sed -n 's/.*user=\([a-z]*\).*/\1/p' app.log
sed 'y/abc/xyz/' fruit.txt
sed '1!G;h;$!d' a.txt
sed ':a;N;$!ba;s/\n/,/g' a.txt
sed 's/^[ \t]*//' src/main.rs
sed 's/apple/\U&/' fruit.txt
sed 's/APPLE/x/I' fruit.txt
sed 3q fruit.txt
sed -n '2{p;q}' fruit.txt
sed '0,/apple/s//first/' fruit.txt
sed -n '1~2p' fruit.txt
sed '/fn main/a\    // added' src/main.rs
sed -n '2,+1p' fruit.txt
sed 's/end/END/' nonl.txt
sed '2r b.txt' a.txt
sed -z 's/\n/ /g' a.txt
sed 's/x/y/' missing.txt
seq 3000 | sed ':a;N;$!ba;s/\n/+/g' | wc -c
sed -i '1a\    if x:\n        y' src/tool.py
sed '1i a\tb' a.txt
sed -i '1a\⏎    one\⏎    two' src/tool.py
sed -i 's/tail/end/' data.bin
cat data.bin | sed 's/tail/end/' | od -An -tx1
sed -i --follow-symlinks 's/one/1/' link.txt
sed -i 's/one/1/' link.txt
sed -i 's/one/1/' missing.txt a.txt
sed -i 's/one/1/' src
sed p src
sed -E 's/(p)\1|a|ap/<&>/' fruit.txt
sed -n '/e/w out' a.txt; sed 'w /dev/null' b.txt; sed p /dev/null
sed -n '1w /dev/stderr' a.txt 2>&1
seq 3 | wc -l /dev/stdin; seq 2 | sed 's/$/d/' | sed -f /dev/stdin a.txt
echo new | sed '2r /dev/stdin' a.txt
sed -n 2p <(cat a.txt); sed -f <(echo 1d) b.txt
sed '1e cat b.txt' a.txt; echo 'echo y' | sed e
echo é | LC_ALL=C sed 's/./x/g'
cd src; sed -i.bak 1d ../a.txt
seq 100000 | sed 's/1/one/' | head -n 2
seq 100000 | sed 's/1/one/' | sed -n '$p' > last
ls *.txt | while read -r f; do sed -n 1p "$f"; done
find src -name '*.rs' | xargs sed -i 's/fn /fn x_/'
sed -s -n 1p a.txt b.txt

# Among other processes
sed --version | grep -q GNU
echo x | sed 'e echo hi'; echo 'echo y' | sed e
sed '2e echo to stderr >&2; exit 3' a.txt
echo 'seq 50000' | sed e | tail -n 1
yes | sed 's/y/n/' | head -1
yes | sed 2q
{ sed -u 1q; sort -r; } < a.txt
{ sed 2q; echo -; cat; } < a.txt
seq 4 | { sed -u 1q; sort -r; }
seq 4 | sed 'R /dev/stdin'
sed -u p a.txt missing b.txt 2>&1 | grep -n . | grep -v missing
sed s/o/O/ a.txt > a.txt
sed 1d a.txt <&-
printf 'caf\xe9 x\n' | sed $'s/\xe9/e/'
head -c 300000 /dev/zero | tr '\0' a | sed 's/a*/&b/' | wc -c
