sha256sum a.txt b.txt
sha256sum a.txt > sums && sha256sum -c sums
sha256sum --tag data.bin; sha256sum -z empty; seq 100000 | sha256sum
sha256sum a.txt b.txt > sums; rm b.txt; sha256sum -c --status sums; echo $?; sha256sum -c --ignore-missing --quiet sums
echo nonsense | sha256sum -c
sha256sum missing
sha256sum a.txt b.txt > sums; echo x >> b.txt; sha256sum -c --status sums; echo $?; rm b.txt; sha256sum -c --ignore-missing --quiet sums
echo x > 'a\b'; echo y > $'c\nd'; sha256sum a?b c?d | tee sums; sha256sum -c sums
sha256sum a.txt | sed 's/  / /; s/$/\r/' | sha256sum -c; sha256sum --tag a.txt | sha256sum -c
{ sha256sum a.txt; echo junk; } > sums; sha256sum -c sums; echo $?; sha256sum -c --strict sums
sha256sum --quiet a.txt
