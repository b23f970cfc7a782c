sort fruit.txt
sort -u fruit.txt
sort -r fruit.txt
sort -f fruit.txt
sort -n numbers.txt
sort -rn numbers.txt | head -2
sort -t, -k3,3n data.csv
sort -t, -k2,2 -k3,3nr data.csv
sort -t, -k2,2 -s -r data.csv; sort -t, -k2,2 -u data.csv
sort -k3 app.log; sort -k2.4,2.5nr -k4b app.log; sort -t= -k2 app.log
printf 'b\t2\na\t10\n' | sort -t$'\t' -k2n
printf '1.10\n1.2\n1.9\n' | sort -V
printf '%s\n' v1.0 v1.0~rc1 v1.0a a-1.10.tar.gz a-1.9.tar.gz a-1.9.1.tar.gz .x . '' 1.01 1.1 | sort -V
printf '1G\n5K\n20M\n' | sort -h
printf '%s\n' 2000K 1M 0G -1K 1.5k 999 x | sort -rh
printf '%s\n' 1e3 -inf nan x 5 0x10 +2 .5 -0 0 1e | sort -g
printf '%s\n' 100000000000000000002 100000000000000000001 -0 0 -.5 +3 ' 2' 1,5 1.50 1.5 | sort -n
printf '%s\n' 1 01 1.0 2 x y | sort -nu
printf '%s\n' dec ' Feb' JANUARY x | sort -M
printf '%s\n' a-c ab 'a b' $'a\x01a' > f; sort -d f; sort -i f
sort -R fruit.txt | uniq | sort
sort --sort=numeric --reverse --parallel=2 numbers.txt
sort latin data.bin nonl.txt empty crlf.txt
sort -s -k1,1 -z <(printf 'b\0a\0') | tr '\0' ,
sort fruit.txt | uniq -c | sort -rn
sort fruit.txt -o fruit.txt
sort -o latin latin; sort -o new empty
echo in | sort - a.txt
sort -c fruit.txt
sort fruit.txt > f; sort -c f; echo $?; sort -cu f; echo $?; sort -C a.txt
sort a.txt > f; sort b.txt > g; sort -m f g; sort -mu f g -o f
seq 30000 | sort -S 1K -T . | md5sum
seq 30000 | sort -S 100K -T . -s -k1.3,1.4n | md5sum; seq 30000 | sort -S 100K -T . -u -k1.3,1.4 | md5sum
seq 100000 | sort -S 100K -T . -r | head -n 1
{ seq 50000 | tr -d '\n'; echo; seq 3; } | sort -S 1K -T . | cut -c1-5
seq 30000 | sort -S 1K -T missing
sort missing a.txt
sort a.txt missing -o b.txt
sort src
sort -k0 a.txt
sort -k1x a.txt
sort -t ab a.txt
sort -nh a.txt
sort -j a.txt
{ seq -f 'a long common start %g x' 3000; seq -f 'A LONG common %g' 300; yes 'a long c' | head; } > f; for o in '' -r -fu '-s -k1,4' '-S 20K -T . -r'; do sort $o f | md5sum; done
