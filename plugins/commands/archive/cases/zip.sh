zip -qr s.zip src && unzip -q s.zip -d o && diff -r src o/src && echo ok; rm s.zip
zip -qy s.zip link.txt run.sh data.bin; unzip -q s.zip -d o; rm s.zip
zip -q s data.bin a.txt; unzip -p s data.bin | od -An -tx1; unzip -p s.zip data.bin > copy; rm s.zip
zip -q - data.bin | cat > s.zip; unzip -tq s.zip; rm s.zip
zip -q s a.txt; echo new > a.txt; zip -q s a.txt b.txt; zip -qd s b.txt; unzip -Z1 s; unzip -p s; rm s.zip
touch -d '2020-01-02 03:04:05' a.txt; zip -q s a.txt; unzip -l s; unzip -qd o s; date -r o/a.txt +%s; rm s.zip
seq 200000 > n; zip -qm s n; unzip -p s | tail -n 1; unzip -q s; wc -l n; rm s.zip n
find src -name '*.rs' | sort | zip -q -@ s; unzip -Z1 s; rm s.zip
zip a src/run.sh src/deep; zip a src/run.sh src/empty; zip -d a src/empty; zip -sf a; rm a.zip
zip -qry - src > s.zip; unzip -q '*.zip' -d docs; stat -c %Y docs/src/deep docs/src/run.sh; rm s.zip
zip -qr s.zip src -x '*.pyc' '*/.*'; unzip -Z1 s.zip | sort; rm s.zip
zip -qrj s.zip src -i '*.md' '*.sh'; unzip -Z1 s.zip | sort; rm s.zip
zip -qrT s.zip src; zip -T s.zip; rm s.zip
echo text | zip -q s.zip -; unzip -p s.zip; rm s.zip
zip -q s.zip missing 2>&1 | grep -c 'Nothing to do'; echo "${PIPESTATUS[0]}"
touch -d @1600000000 a.txt; TZ=Asia/Tokyo zip -qX t.zip a.txt; unzip -l t.zip; rm t.zip
touch -d @1600000000 a.txt; TZ=Asia/Tokyo zip -q t.zip a.txt; TZ=America/New_York unzip -l t.zip; rm t.zip
touch -d @1600000000 a.txt; zip -qX t.zip a.txt; TZ=Asia/Tokyo unzip -qo t.zip; stat -c %Y a.txt; rm t.zip
