sample_files
touch a.txt b.txt
mkdir -p odd/empty odd/.cache
head -c 1500 /dev/zero > odd/zeros
echo > odd/é
echo > "odd/it's"
echo > odd/$'new\nline'
echo > 'odd/[x].tmp'
chmod 600 odd/zeros
ln -s nowhere odd/dangling
ln -s ../docs odd/docs
touch -d '2020-01-02 03:04:05.25' notes.md
touch -d 2021-06-07 data.csv
