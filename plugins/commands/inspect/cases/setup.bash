mkdir dir
printf 'plain text\n' > plain.txt
printf 'caf\xc3\xa9\n' > utf8.txt
printf '\xef\xbb\xbfmarked\n' > bom.txt
printf 'caf\xe9\n' > latin1.txt
printf 'a \x93quote\x94\n' > cp1252.txt
printf '\xff\xfeh\0i\0\r\0\n\0' > utf16.txt
printf '\xfe\xff\0h\0i\0\n' > utf16be.txt
printf 'one\r\ntwo\r\n' > crlf.txt
printf 'one\r\ntwo\nthree\rfour' > mixed.txt
printf 'no end' > nonl.txt
printf '\e[1mbold\e[0m a\bb\n' > escapes.txt
printf '%400s\n' x > long.txt
printf x > one.txt
printf '\0\1\2\3 data \xff' > data.bin
: > empty
ln -s plain.txt link
ln -s missing broken

mkdir code
cd code
printf '#!/bin/sh\necho\n' > sh
printf '#!/bin/bash\r\necho\r\n' > bash
printf '#!/usr/bin/env bash\necho \xc3\xa9\n' > env-bash
printf '#!/usr/bin/env python3\nprint(1)\n' > python
printf '#!/usr/bin/env node\nlet a\n' > node
printf '#!/usr/bin/perl\nprint 1;\n' > perl
printf '#!/usr/bin/env ruby\nputs 1\n' > ruby
printf '#!/usr/bin/env zsh\necho\n' > zsh
printf '#!/opt/other -x\ntext\n' > other
printf '#!/usr/bin/env other\ntext\n' > env-other
printf 'from os import path\n\nprint(path)\n' > from.py
printf 'import os\nprint(os)\n' > import.py
printf 'x = 1\n\ndef run(a, b):\n    pass\n' > def.py
printf 'x = 1\nclass A(B):\n    pass\n' > class.py
printf '"""Doc."""\nx = 1\n' > doc.py
printf 'x = 1\n' > plain.py
printf '#include <stdio.h>\nint main(void) { return 0; }\n' > main.c
printf '#ifndef A\n#define A\n#endif\n' > main.h
printf '#include <vector>\nusing namespace std;\nclass A {\n};\n' > main.cpp
printf '<?php\necho 1;\n' > index.php
printf '{"a": [1, 2]}\n' > object.json
printf '[1, "\xc3\xa9"]' > array.json
printf '{"a": 1}\n{"a": 2}\n' > lines.json
printf '{"a": \n' > broken.json
printf 'a,b,c\n1,"x,y",3\n4,5,6\n' > table.csv
printf 'a,b\n1,2\n3,4\n' > two.csv
printf 'a,b,c\r\n1,2,3\r\n' > short.csv
printf '<?xml version="1.0"?>\n<a/>\n' > doc.xml
printf '<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg"/>\n' > image.svg
printf '<svg xmlns="http://www.w3.org/2000/svg"/>\n' > bare.svg
printf '<!DOCTYPE html>\n<html></html>\n' > page.html
printf 'text\n<html>\n' > bare.html
printf 'diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n' > git.diff
printf -- '--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n' > unified.diff
printf -- '-----BEGIN CERTIFICATE-----\nAAAA\n' > cert.pem
printf '# Title\n\nSome text.\n' > notes.md
printf 'fn main() {\n}\n' > main.rs
cd ..

mkdir binary
cd binary
cp ../plain.txt .
touch -d @1700000001 plain.txt
gzip -k plain.txt
gzip -9 < <(echo text) > piped.gz
bzip2 -k plain.txt
xz -k plain.txt
tar cf gnu.tar plain.txt
tar --format=ustar -cf posix.tar plain.txt
zip -q stored.zip plain.txt
seq 100 > numbers
zip -q deflated.zip numbers
echo '<a/>' > '[Content_Types].xml'
mkdir word xl ppt _rels
touch _rels/.rels word/document.xml xl/workbook.xml ppt/presentation.xml
for pair in word:docx xl:xlsx ppt:pptx; do
    zip -qX "office.${pair#*:}" ./*.xml _rels/.rels "${pair%:*}"/*
done
rm -r plain.txt numbers ./*.xml word xl ppt _rels
printf '\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\0\0\0\0\x20\x08\x06\0\0\0crc!' > image.png
printf 'GIF89a\x10\0\x20\0\0\0\0' > image.gif
printf '\xff\xd8\xff\xe0\0\x10JFIF\0\1\1\1\0\x48\0\x48\0\0\xff\xc0\0\x11\x08\0\x20\0\x40\3\1\x22\0\2\x11\1\3\x11\1\xff\xd9' > image.jpg
printf 'RIFF\x20\0\0\0WEBPVP8L\0\0\0\0' > image.webp
printf 'RIFF\x24\0\0\0WAVEfmt \x10\0\0\0\1\0\2\0\x44\xac\0\0\x10\xb1\2\0\4\0\x10\0data\0\0\0\0' > sound.wav
printf '%%PDF-1.4\n%%\xe2\xe3\n<< /Type /Pages /Count 3 >>\n' > paper.pdf
printf '\0asm\1\0\0\0' > module.wasm
printf '\x28\xb5\x2f\xfd\x04\x58\x21\0\0text' > text.zst
printf '7z\xbc\xaf\x27\x1c\0\4\0\0\0\0' > files.7z
printf '\0\0\0\x18ftypisom\0\0\2\0isomiso2' > film.mp4
printf '\x7fELF\2\1\1\0\0\0\0\0\0\0\0\0\1\0\x3e\0\1\0\0\0' > object.o; head -c 40 /dev/zero >> object.o
python3 -c 'import sqlite3; sqlite3.connect("data.db").execute("create table t(a)")'
cd ..
printf 'hello world, this is text\n\xff' > h
