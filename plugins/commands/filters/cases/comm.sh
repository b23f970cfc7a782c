comm -12 <(sort a.txt) <(sort b.txt)
comm -23 <(sort a.txt) <(sort b.txt)
comm <(sort a.txt) <(sort b.txt)
sort a.txt > f; sort b.txt | comm -3 --output-delimiter=: --total f -
sort fruit.txt > f; comm -12 f f; comm latin latin; comm empty latin
comm a.txt b.txt
comm a.txt missing
comm a.txt
