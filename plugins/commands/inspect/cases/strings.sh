strings binary/office.docx binary/image.png
strings < latin1.txt; strings -a data.bin crlf.txt
strings -n 2 latin1.txt; strings -8 binary/gnu.tar; strings -10 binary/gnu.tar
strings -t x binary/gnu.tar; strings -td -f binary/gnu.tar; strings -o binary/gnu.tar
strings -e S utf8.txt; strings -el -n 2 utf16.txt; strings -eb -n2 utf16be.txt
printf '%70000s\0ab\tcd' x | strings -t d | cut -c 1-20
strings missing plain.txt
strings -n 0 plain.txt
