od -An -tx1 data.bin
od -c nonl.txt
od data.bin; od -x data.bin; od -b crlf.txt; od -a data.bin
od -A x -t x1z -v app.log
od -An -tu1 -j 2 -N 4 data.bin; od -td4 -w8 a.txt; od -An -tx1 -c crlf.txt
echo é | od -c; od -c latin empty
head -c 100 /dev/zero | od -Ad
od -An -N4 -tu4 /dev/urandom | wc -w
od -tf4 -tf8 -N8 a.txt
od missing
od -t q a.txt
od -tx2z -tu1 -w6 --endian=big data.bin; od -j 0x10 -N 5 -c a.txt b.txt
od -j 100 a.txt
od -S 3 data.bin
printf 'abc\0abcd\0ab\0\1hello w\tx\0tail' > s; od -S3 s; od --strings -An s; od -S 2 -j1 s
