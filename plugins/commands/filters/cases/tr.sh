tr a-z A-Z < fruit.txt
tr -d '\r' < crlf.txt
tr -s ' ' < src/main.rs
tr -cs 'A-Za-z' '\n' < notes.md | sort | uniq -c | sort -rn | head -3
tr '[:lower:]' '[:upper:]' <<< abc
tr '\n' ' ' < a.txt; tr ',' '\t' < data.csv
tr -d '[:space:][:punct:]' < notes.md; tr -cd '[:print:]\n' < data.bin
tr '\0\351' '@e' < <(cat data.bin latin)
tr $'\xe9' e < latin
tr abc x <<< aabbccd; tr -t abc x <<< aabbccd; tr -ds a b <<< aabbccd
tr 'a-d' '[x*2]y' <<< abcd; tr '[=a=]' x <<< abc; tr -- '-_' '+/' <<< a-b_
tr é e <<< café
tr -dc a-z < /dev/urandom | head -c 8 | wc -c
tr a b < empty; tr e E < nonl.txt
tr z-a x < a.txt
tr a < a.txt
tr -d a b < a.txt
tr
