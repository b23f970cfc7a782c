cksum a.txt data.bin empty
cksum < app.log
cksum -a sha256 a.txt; cksum -a md5 --untagged a.txt
cksum missing
{ cksum -a sha1 a.txt; cksum -a blake2b -l 64 b.txt; } | cksum -c; cksum -a bsd a.txt
cksum -a sm3 a.txt
