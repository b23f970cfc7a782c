# In a project
find . -type f | sort
find . -name '*.rs' | sort
find src -name '*.rs' -exec cat {} + | sort
find src -type f -exec wc -l {} \; | sort
find . -type d | sort
find . -maxdepth 1 -name '*.txt' | sort
find . -mindepth 2 -type f | sort
find . -iname 'NOTES*'
find . -path './src/*' -not -name 'main.rs' | sort
find . -path ./src -prune -o -type f -name '*.py' -print
find . \( -name '*.md' -o -name '*.csv' \) | sort
find . -type f -empty
find . -type f -size +100c | sort
find . -name '*.txt' -delete
find . -type l | sort
find . -type f -perm -u+x
find src -type f -printf '%f %s\n' | sort
find . -name '*.rs' -print0 | xargs -0 grep -l todo | sort
find . -name '*.rs' | sort | xargs wc -l
find . -regex '.*/[ab]\.txt' | sort
find . -name '*.log' -mtime -1
find missing
find src -name '*.rs' -exec sed -i 's/fn /fn x_/' {} +
find . -name '* *' -print0 | xargs -0 cat
find . -type f -name '*.rs' -o -name '*.py' | sort
find src -depth -type d
find src/ -maxdepth 1 ! -type d | sort
find . -name a.txt -print -quit
find -L . -name 'link*' -type f
find . -type f -exec grep -q todo {} \; -print | sort
find src -name '*.rs' -exec sh -c 'mv "$1" "${1%.rs}.bak"' _ {} \;
find src -printf '%y %d %P %h\n' | sort
find . -regex '.*\.\(rs\|py\)' | sort
find . -regextype posix-extended -regex '.*\.(md|csv)' | sort
touch -d 2020-01-02 a.txt b.txt; find . -name '?.txt' -newermt 2019-12-31 -mtime +30 | sort; find . -name 'a*' -newer a.txt
find . -type f -size -1
find . -type f -perm 755
mkdir -p e/f; find . -type d -empty -delete
find . -name *.txt
find . -exec false {} +
find "" -delete

# Paths and names
cd src; find | sort; find -name '*.py'
find src/ docs// . ./ src/util/ src/util/.. -maxdepth 0 -printf '%p|%h|%f|%P|%H\n'
find src/ docs// -name '[gt]*' -printf '%p %h %P\n'; find src/ -name src
find a.txt missing b.txt
find odd -print0 | sort -z
find odd -name '?' -o -name '*\[*' -o -name '.*' | sort; find odd -name '[[]x].*'; find odd -name '[x'
find . -name '[!a-m]*.[[:lower:]]?' | sort; find . -name '*line' -print0
find . -ipath '*/UTIL/*' -o -iname É | sort; find . -wholename './s*s' | sort
find . -path ./src/
find . -lname '*.txt' -o -ilname 'NOW*' | sort
find . -iregex '.*/[A-B]+\.TXT?' | sort; find . -regex lib.rs; find . -regex '.*p{2}.*'
find . -regextype sed -regex '.*p\{2\}.*'; find . -regextype egrep -regex '\./[[:alpha:]]{3}' | sort

# Tests
find . -type l,d | sort; find /dev/null -type c
find . -empty | sort
find . -type f -size 3; find . -type f -size 2k; find . -type f -size -1M; find . -size 1500c; find . -type f -size +1k
find . -type f -perm /111; find . -type f -perm u=rw; find . -type f ! -perm -g+r,o+r; find . -perm -4000
find . -type f -executable; find src -readable -writable | sort
find . -type f ! -newer data.csv | sort
find . -newermt '2020-01-02 03:04' ! -newermt '2020-01-02T03:05:00'
TZ=Asia/Tokyo find . -newermt '2020-01-02 12:00' ! -newermt '2020-01-02 13:00' -printf '%p %TH %TZ\n'
touch -d '3 hours ago' a.txt; touch b.txt; find ?.txt -newermt '1 hour ago'; find ?.txt -mmin +60; find ?.txt -mmin -5; find ?.txt -mmin 181
touch -d '36 hours ago' a.txt; for n in 0 1 2 +0 +1 -1 -2 -1.4 -1.6; do find a.txt -mtime $n -printf "$n\n"; done
touch a.txt; find a.txt notes.md -daystart -mtime -2; find a.txt -cmin -5
find . -samefile a.txt; find -L . -samefile a.txt | sort
find . -nouser -o -nogroup -o -uid 4321 -o -user 4321; find src -xdev -name '*.py'

# Symlinks
find . -xtype l; find -L odd -xtype l | sort; find . -type l -xtype d
find -L odd -type l; find odd -follow -name '*.md'
find odd/docs; find -H odd/docs; find odd/docs/; find -H odd -name '*.md'
ln -s .. src/util/up; find -L src -name '*.py'
find odd -type l -printf '%p %l %y %Y\n' | sort

# Operators
find . -name a.txt -o -name b.txt -print
find . \( -name src -o -name odd \) -prune -o -type f -print | sort
find . -name src -prune -o -name '*.rs' | sort
find src -not \( -name '*.rs' -or -type d \) -and ! ! -true
find a.txt -false , -print , -printf 'again\n'
find . -mindepth 1 -maxdepth 1 -type d | sort; find src -mindepth 3
find a.txt b.txt -quit; find a.txt b.txt -print -quit -print

# Actions
find src -name '*.py' -exec echo {} '<{}>' {}{} \; -print
find src/lib.rs src/tool.py -name '*.py' -print -exec echo + \; -exec false \; -o -printf 'failed\n'
find a.txt b.txt -exec echo x {} + -print; find a.txt b.txt -exec echo {} + -quit
find src -name '*.rs' -execdir sh -c 'echo "${PWD##*/} $1"' _ {} \; | sort
find src -name '*.rs' -execdir ls {} + | sort; find src/ a.txt -maxdepth 0 -execdir echo {} \;
echo in | find a.txt -exec cat \;
find a.txt -exec nosuchcommand {} \;
find a.txt -exec nosuchcommand {} +
find . -name util -type d -exec rm -r {} +
find . -name util -exec rm -r {} \;
mkdir many; (cd many; seq -f "%0200g" 700 | xargs touch); find many -type f -exec sh -c 'echo $#' _ {} + | wc -l
find src -delete; find . -type l -delete
cd docs; find . -delete
find src -maxdepth 0 -delete
find src -name '*.py' -fprint out -fprint0 out -fprintf other '%f\n'
find notes.md -printf '%t|%T+|%T@|%TY-%Tm-%Td %TH:%TM|%TT|%TS|%Tc|%TF|%Tb %Te|%TD\n'
find run.sh -printf '%m %#m %M|%5s|%-9f|%.3p|%03d|%%|\t\101\0\\\c never'
find . -type f -printf '%s %p\n' | sort -rn | head -n 3
find run.sh link.txt -ls | awk '{ print $3, $7, $11, $13 }'

# Errors
find . -nosuch
find . -name
find . -type x
find . -size 1x
find . -perm +111
find . -mtime x
find . -maxdepth -1
find . -newer missing
find . -newermt never
find . -user nosuchuser
find . -regex '\('
find . -o -print
find . -print -o
find . \( -print
find . -print \)
find . -exec echo {}
find . -exec echo {} {} +
find . -name src -prune -delete
mkdir $'d\xe9'; touch $'d\xe9/f\xe9'; find . -path './d?/f?' -print -delete; find $'d\xe9' -empty
