du -b a.txt
du -sb a.txt link.txt empty; du -bL link.txt
du src | sort -k2
du -a src | sort -k2
du -sh src docs; du -sc src docs a.txt
du -d 1 | sort -k2; du -h --max-depth=0 src
du -S src | sort -k2
du -s src src/util a.txt a.txt
head -c 3000000 /dev/zero > big; du -h big; du -m big; du -k big; du -BM big; du --si big; du --apparent-size big; rm big
du -a --exclude='*.rs' --exclude=util src | sort -k2
du --inodes -s src
du -a -t 8K src | sort -k2
ln -s src s; du -s s; du -sD s; du -s s/
du -0 a.txt
du missing a.txt
du -sa src
