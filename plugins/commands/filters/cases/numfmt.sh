numfmt --to=iec 1024 1536 123456789
numfmt --to=iec-i --suffix=B --format=%.2f 123456789
numfmt --from=iec 1K 2.5M; numfmt --from=auto 1Ki 1K
numfmt --to=si 999 2000000; numfmt --to=si 1500
printf 'size name\n2048 a\n' | numfmt --header --to=iec --padding=6
echo a,4096 | numfmt -d, --field=2 --to=iec
numfmt x
numfmt --to=si 999 2000000
numfmt --to=si 1000 1001 9999 999999; numfmt --to=iec --round=down 1048575; printf 1024 | numfmt --to=iec-i
echo 'a   2048 x' | numfmt --field=2 --to=iec; numfmt --format=%08.2f -- -1.5; numfmt --to-unit=Ki 4097
numfmt --invalid=warn 1 x 2
numfmt 1K
