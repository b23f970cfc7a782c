b2sum a.txt empty
b2sum -l 128 data.bin
b2sum a.txt | b2sum -c
b2sum missing
# The messages are in the program. Otherwise their ids would show.
for name in b2sum base32 base64 basenc cksum md5sum od sha1sum sha224sum sha256sum sha384sum sha512sum sum; do $name --help > help && ! grep -e "$name-about" -e "$name-usage" help; echo $?; done; rm help
