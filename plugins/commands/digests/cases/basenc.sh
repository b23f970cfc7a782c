basenc --base64url data.bin; basenc --base16 data.bin; basenc --base2msbf nonl.txt
echo 6869 | basenc --base16 -d
basenc a.txt
basenc --base32hex -w 8 data.bin; basenc --base2lsbf a.txt | basenc -d --base2lsbf
printf abcd | basenc --z85
head -c 16 app.log | basenc --z85 -w 7 | tee text | basenc --z85 -d
printf abcde | basenc --z85
echo '#####' | basenc --z85 -d
