sum a.txt
sum -s data.bin empty
sum < app.log
sum missing
