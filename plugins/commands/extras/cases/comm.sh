comm -12 <(sort a.txt) <(sort b.txt)
comm -23 <(sort a.txt) <(sort b.txt)
comm <(sort a.txt) <(sort b.txt)
sort a.txt > f; sort b.txt | comm -3 --output-delimiter=: --total f -
sort fruit.txt > f; comm -12 f f; comm latin latin; comm empty latin
comm a.txt b.txt
comm a.txt missing
comm a.txt
# The messages are in the program, and no id of one shows.
for name in comm dircolors expand factor fmt fold join numfmt od pathchk shred shuf truncate tsort unexpand; do $name --help | grep -c -e "^Usage: $name " -e "$name-about"; done
