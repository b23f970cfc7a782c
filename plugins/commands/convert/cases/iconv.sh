iconv -f ISO-8859-1 -t UTF-8 latin1.txt; iconv -f cp1252 latin1.txt
iconv -f latin1 -t utf8 bytes | iconv -t latin1 | cmp - bytes
iconv -f utf-8 -t ascii utf8.txt
iconv -f us-ascii latin1.txt
iconv -t latin1 utf8.txt
printf '\x81' | iconv -f windows-1252
iconv -f utf-8 -t utf-8 latin1.txt 2>&1
iconv -c -f utf-8 -t utf-8 latin1.txt bytes
printf 'a\xc3' | iconv -c -f utf8 -t utf8
printf 'a\xed\xa0\x80b\xc0\x80c' | iconv -c -t utf-16le
iconv -c -t ascii utf8.txt
iconv -t ascii//IGNORE utf8.txt
iconv -t ascii//IGNORE a.txt
head -c -6 utf8.txt | iconv -t ASCII//TRANSLIT; head -c -6 utf8.txt | iconv -t latin1//translit//ignore
echo 'Ærøskøbing Łódź Straße ‘a’ — «b» ½ ™ ≤ → İş ñ é þ' | iconv -t ascii//TRANSLIT
for code in {160..383}; do printf "\\u$(printf %04x $code)"; done | iconv -t ascii//TRANSLIT
echo '⅓ ₪' | iconv -t ascii//TRANSLIT
echo 'Привет' | iconv -t ascii//TRANSLIT
for to in utf-16 UTF-16LE utf-16be utf-32 utf-32le utf-32be; do iconv -t $to utf8.txt > $to; iconv -f $to $to; done
printf '\xfe\xff\0a' | iconv -f utf-16; printf '\xff\xfea\0' | iconv -f utf-16le; iconv -t utf-16 empty
printf 'a\0\0\xd8b\0' | iconv -f utf-16le
printf 'a\0b' | iconv -f utf-16le
seq 30000 | sed 's/$/é日/' | iconv -t utf-16 | iconv -f utf-16 | cksum
for from in iso-8859-{2..8} iso-8859-{10,13,14,15,16} koi8-r cp125{0..4} cp1257; do iconv -c -f $from bytes | tee $from | iconv -t $from; done
for to in cp932 cp949 gbk; do echo 'a日本' | iconv -t $to | tee $to | iconv -f $to; done
iconv -f latin1 latin1.txt -o out; iconv -f latin1 -o a.txt latin1.txt
iconv -f latin1 missing latin1.txt
iconv -f nonsense a.txt
iconv -l | grep -x 'UTF-16LE//'
iconv -z
echo 'Ⓐ ① ΄ हिन्दी 日本 😀 μ Привет' | iconv -t ascii//TRANSLIT
# known failure: a rare letter or symbol whose stand-in follows no rule is refused
echo 'ɓ' | iconv -t ascii//TRANSLIT
