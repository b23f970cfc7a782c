sha224sum a.txt empty
sha224sum a.txt | sha224sum -c
sha224sum missing
