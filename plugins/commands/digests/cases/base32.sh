base32 data.bin
base32 app.log | base32 -d
echo '!' | base32 -d
# known failure: before the error for a group that is cut short, its whole bytes are printed
echo MZXW | base32 -d
