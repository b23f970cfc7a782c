sha1sum < data.bin
sha1sum -b a.txt empty
sha1sum missing
