shasum plain.txt data.bin
shasum -a 256 < plain.txt; shasum -a512 -b empty; shasum --tag -a 384 empty
shasum -a 256 plain.txt h > sums; shasum -a 256 -c sums; echo > h; shasum -a 256 -q -c sums
shasum missing
