cksum a.txt data.bin empty
cksum < app.log
cksum -a sha256 a.txt; cksum -a md5 --untagged a.txt
cksum missing
