base64 data.bin
base64 data.bin | base64 -d | cmp - data.bin
base64 -w0 app.log
base64 app.log; base64 -w 10 a.txt; base64 empty
echo aGk= | base64 --decode; echo 'aG!k=' | base64 -di; echo aGk=aGk= | base64 -d
seq 100000 | base64 | base64 -d | tail -n 1
echo aGk | base64 -d
echo '!' | base64 -d
base64 missing
