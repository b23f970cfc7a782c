b2sum a.txt empty
b2sum -l 128 data.bin
b2sum a.txt | b2sum -c
b2sum missing
