unzip a.txt
unzip -q made/a.zip -d out; stat -c %Y out/src/run.sh out/src/deep
unzip made/a src/run.sh src/numbers.txt src/nothing/ -d out | sort
unzip -d out -qq made/a.zip '*.md' '*.sh'
unzip -q made/a.zip -x '*.pyc' 'src/n*' -d out
unzip -qj made/a.zip -d out
unzip -qC made/a.zip '*.SH' -d out
unzip -q made/big.zip -d out; stat -c %Y out/src/numbers.txt
unzip -q made/streamed.zip -d out
echo newer > src/run.sh; rm src/empty; unzip -q made/a.zip
echo newer > src/run.sh; rm src/empty; unzip -qo made/a.zip
echo newer > src/run.sh; rm src/empty; unzip -qn made/a.zip
echo newer > src/run.sh; rm src/empty; unzip -qou made/a.zip
echo newer > src/run.sh; rm src/empty; unzip -qof made/a.zip src/run.sh src/empty
unzip -l made/a.zip
unzip -l made/a.zip '*.sh'
unzip -ql made/a.zip
unzip -qql made/a.zip
unzip -v made/a.zip
unzip -Z1 made/a.zip
unzip -t made/a.zip -x '*.md'
unzip -tq made/a.zip
unzip -p made/a.zip src/all.bin
unzip -p made/a.zip
unzip -c made/a.zip src/run.sh
unzip -p made/a.zip missing src/run.sh
unzip made/a.zip missing
unzip missing
