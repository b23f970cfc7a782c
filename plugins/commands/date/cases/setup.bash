mkdir docs
echo one > a.txt
ln -s a.txt link.txt
touch -d '2020-01-02 03:04:05.5' a.txt
