sha512sum a.txt empty
sha512sum a.txt | sha512sum -c
sha512sum missing
