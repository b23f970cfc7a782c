mv a.txt z.txt
mv a.txt b.txt docs
mv src lib
mv src/ lib/
mv missing x
mv -t docs a.txt
mv -n a.txt b.txt
echo n | mv -i a.txt b.txt; mv -if a.txt empty
mv -v a.txt d.txt; mv -bv d.txt b.txt
mv -u a.txt b.txt; mv -u b.txt a.txt
mv link.txt docs; mv src docs/; mv -f a.txt b.txt
mv a.txt src/util/../x.txt
mv run.sh docs; mv a.txt c.txt; date -r c.txt
mkdir e; mv -T src e; mv -T e docs
mv src a.txt; mv -T a.txt docs
mv a.txt a.txt
mv a.txt .
mv a.txt missing/
mv link.txt a.txt
mv a.txt link.txt
mv src src/util
mkdir e; mv src/. e
echo x > docs/lib.rs; mkdir e; mv src/lib.rs docs/lib.rs e
d=$(mktemp -d); mv src run.sh link.txt a.txt "$d"; ls; mv "$d"/* docs; date -r docs/a.txt; rmdir "$d"
t=$(mktemp); echo new > "$t"; mv "$t" a.txt
mv a.txt b.txt empty
mv a.txt
