truncate -s 3 a.txt
truncate -s 0 a.txt; truncate -s 1K new; truncate -c -s 5 missing
truncate -s +2 a.txt; truncate -s -2 b.txt; truncate -s %8 latin; truncate -s '<4' crlf.txt
truncate -r a.txt b.txt
truncate -s x a.txt
truncate -s 0 src
truncate a.txt
