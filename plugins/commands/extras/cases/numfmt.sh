numfmt --to=iec 1024 1536 123456789
numfmt --to=iec-i --suffix=B --format=%.2f 123456789
numfmt --from=iec 1K 2.5M; numfmt --from=auto 1Ki 1K
# known failure: uutils' writes a thousand as k, and coreutils 9.1 as K
numfmt --to=si 999 2000000; numfmt --to=si 1500
printf 'size name\n2048 a\n' | numfmt --header --to=iec --padding=6
echo a,4096 | numfmt -d, --field=2 --to=iec
numfmt x
numfmt --to=si 999 2000000
