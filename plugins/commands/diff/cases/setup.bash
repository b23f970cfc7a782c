sample_files
printf 'caf\xe9\nna\xefve\n' > latin1.txt
seq 9 > f
touch -d '2020-01-02 03:04:05' ./*.txt f
