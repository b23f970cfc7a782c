tree
tree -a
tree -d
tree -L 1; tree -L 2 src docs
tree -aL 1 --dirsfirst -F
tree -r --filesfirst src
tree -f src/; tree -fi --noreport src
tree -I 'odd|*.txt' -I src/
tree -P '*.rs'; tree -P '*.RS|*.md' --ignore-case --prune
tree -dF odd; tree --prune odd
tree -l odd
ln -s .. src/util/up; tree -l src
tree -N odd; tree -Q odd
LC_ALL=C tree; tree --charset=ascii src
tree -ps docs | tail -n +2; tree -h -P zeros --prune odd | tail -n +2
tree -tD -P 'notes.md|data.csv' --prune | tail -n +2
tree --sort=size -P '*.txt' --prune -n
tree --filelimit 3 src; tree --filelimit 5 -d
tree -o out src
tree odd/empty; tree odd/docs
tree a.txt
tree missing
tree -L 0
tree --nosuch
