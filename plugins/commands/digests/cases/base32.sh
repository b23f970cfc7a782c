base32 data.bin
base32 app.log | base32 -d
echo '!' | base32 -d
