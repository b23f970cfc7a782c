chmod +x a.txt
chmod 600 a.txt; stat -c '%a %s %n' a.txt
chmod 0755 a.txt b.txt; chmod 4 empty; stat -c %a empty; chmod 644 empty
chmod -R go-r src
chmod u=rwx,g=u-w a.txt
chmod -x run.sh; chmod a=r,u+w b.txt; chmod -R a+X,o= docs
chmod =rw run.sh; chmod +w a.txt; umask 077; chmod +x b.txt
chmod 600 link.txt
ln -s ../a.txt docs/l; chmod 700 -R docs
chmod -v 644 a.txt run.sh; chmod -c 600 a.txt; chmod -c 600 a.txt
chmod --reference=run.sh a.txt
chmod -- -x run.sh; chmod g-s,o-t docs
chmod 644 missing run.sh
chmod -f 644 missing
chmod 600 ''
chmod 999 a.txt
chmod u+q a.txt
chmod 644
# known failure: a sandbox has no set-user-ID, set-group-ID or sticky bits
chmod 1777 docs
