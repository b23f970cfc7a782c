basenc --base64url data.bin; basenc --base16 data.bin; basenc --base2msbf nonl.txt
echo 6869 | basenc --base16 -d
basenc a.txt
