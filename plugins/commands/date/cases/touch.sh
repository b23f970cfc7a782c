touch new.txt 'with space' docs/inner
touch a.txt; [ a.txt -nt docs ] || [ ! a.txt -ot docs ]
touch -d '2020-01-02 03:04:05' a.txt; date -u -r a.txt +%F
touch -d @1700000000.123456789 new; date -r new +%s.%N
touch -d 2001-02-03 docs link.txt; date -r docs +%F; date -r a.txt +%F
TZ=Asia/Tokyo touch -d '2020-01-01 09:00' new; date -r new
touch -d '2 days ago' old; touch new; [ old -ot new ]
for t in 202001020304 202001020304.05 2001020304 9901020304; do touch -t $t new; date -r new; done
touch -t 01020304 new; date -r new +%m%d%H%M
touch -r a.txt new; date -r new -Ins
touch -r a.txt -d '+1 hour' new; date -r new
touch -a a.txt; date -r a.txt; touch -m -d @5 a.txt; date -r a.txt; touch -am -d @6 a.txt; date -r a.txt
touch -c missing
umask 077; touch private
ln -s target dangling; touch dangling
touch /dev/null
touch missing/file new
touch a.txt/
touch ''
touch -t 2020 new
touch -t 202013010000 new
touch -d nonsense new
touch -r missing new
touch
