basenc --base64url data.bin; basenc --base16 data.bin; basenc --base2msbf nonl.txt
echo 6869 | basenc --base16 -d
basenc a.txt
basenc --base32hex -w 8 data.bin; basenc --base2lsbf a.txt | basenc -d --base2lsbf
# known failure: there is no --z85
printf abcd | basenc --z85
