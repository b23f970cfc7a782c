stat -c %F src link.txt a.txt empty /dev/null
stat -c '%s %h %n' a.txt 'with space.txt'
stat -c '%a %A %f' a.txt run.sh src link.txt
stat -c %N link.txt 'with space.txt'; stat -L -c '%N %s %F' link.txt
stat -c '%y|%Y|%.3Y|%.Y' a.txt b.txt; TZ=Asia/Tokyo stat -c %y a.txt
stat -c '[%5s] [%-5s] [%05s] [%04a] [%.3n] [%-9n] %%' a.txt
stat --printf '%s\t%n\n' a.txt b.txt; stat --format='%s\t' a.txt
stat -c '%b %B' a.txt empty
[ "$(stat -c '%U %u' a.txt)" = "$(id -un) $(id -u)" ]
stat a.txt | grep -e File -e Size -e Modify; stat link.txt | head -n 1
stat -c %s - < a.txt
stat -c %s missing a.txt
stat
# known failure: a sandbox has no inode numbers
stat -c %i a.txt > /dev/null
