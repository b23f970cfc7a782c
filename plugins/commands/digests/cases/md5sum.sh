md5sum a.txt
md5sum data.bin empty 'with space.txt'; echo -n a | md5sum
md5sum *.txt > sums; echo x >> a.txt; md5sum -c sums
md5sum missing a.txt
md5sum src
md5sum [ab].txt > sums; echo x >> a.txt; md5sum -c sums
