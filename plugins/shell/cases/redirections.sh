cat > new.txt <<EOF⏎one $((1+1))⏎$(echo two)⏎EOF
cat > new.py <<'EOF'⏎print("$HOME \n `x`")⏎EOF
cat <<-EOF⏎	indented⏎	EOF
cat <<EOF | sort⏎b⏎a⏎EOF
cat >> a.txt << 'END'⏎more⏎END
read a b <<< '1 2 3'; echo "$b"
echo out > o; echo err >&2 2>/dev/null
{ echo a; echo b >&2; } > o 2> e
{ echo a; echo b >&2; } &> both
(echo a; ls missing) 2>&1 | wc -l
ls missing 2>&1 >/dev/null | wc -l
: > a.txt
exec 3> o; echo via >&3; exec 3>&-
echo a > nowhere/f
printf '\x00\xff\n' > raw.bin
while IFS=, read -r name city n; do echo "$n:$name"; done < data.csv
while read -r l; do echo "[$l]"; done < <(head -2 fruit.txt)
cat a.txt | while read l; do echo "$l$l"; done
find src -name '*.rs' | sort | while read -r f; do grep -c fn "$f"; done
cat a.txt | while read l; do cat b.txt; ls -d src; head -n1 b.txt; done
seq 300 | while read n; do grep -c one a.txt; done | wc -l
grep -rl fn src | sort | while IFS= read -r f; do cp "$f" docs; done
echo 'cat a.txt | while read l; do grep -c $l b.txt; done' > s.sh; bash s.sh | head -n 9
while true; do echo x; done | head -n 2
seq 1000000000 | head -n 2
sleep 5 & kill $!; wait $!; echo $?
cat data.bin | tee copy.bin | gzip | gunzip | tail -c 9 | od -An -tx1
echo a > f; echo b >> f; echo c >| f; cat f
set -C; echo a > a.txt; echo $?; echo b > /dev/null; echo c >| b.txt; echo d >> a.txt; echo e > new
exec 3< a.txt; read -u 3 a; read b <&3; exec 3<&-; read c <&3; echo "$a $b $?"
exec {fd}> o; echo $((fd >= 10)) >&$fd; exec {fd}>&-; echo late >&$fd
exec 3<> a.txt; read -n 2 <&3; echo -n X >&3
exec 4>&1 > o; echo file; exec 1>&4-; echo back; echo gone >&4
echo a >&-; echo $?
echo a >&7; echo $?
x='a b'; echo a > $x; echo b > "$x"; echo c > $unset
echo a > *.csv; echo b > *.txt
echo a >& both; ls missing >& more; wc -l < more; rm more
echo a &>> a.txt; { echo b; echo c >&2; } |& sort
echo a > /dev/stderr; echo b > /dev/stdout; echo c 3>&1 > /dev/fd/3
cat /dev/fd/5 5< a.txt; cat < /dev/stdin < b.txt
f() { echo in; } > o; f; f; cat o
> new; < missing; echo $?
x=1 > nodir/f; echo $? $x
cat < src
while read l; do echo $l; done < missing; echo $?
cat <<A <<B⏎first⏎A⏎second⏎B
cat <<A; cat <<B⏎first⏎A⏎second⏎B
x=1; cat <<EOF⏎\$x $x \\ \" " ' `echo b` a\⏎b ${u:-"q" 'r'}⏎EOF
x=1; cat <<\E"O"F⏎$x a\⏎b⏎EOF
x=$(cat <<EOF⏎a ) b⏎EOF⏎); echo "$x"
cat <<EOF⏎no end
cat <<EOF | wc -c⏎$(seq 50000)⏎EOF
f() { cat <<EOF⏎$1⏎EOF⏎}; f a; f b | cat
cat <<< "a  b" ; x='*  *'; cat <<< $x
umask 027; echo a > f; touch g; (umask 077; : > h); : > i
echo "$(< a.txt)"; x=$(< missing); echo $?
diff <(sort a.txt) <(sort b.txt); echo <(:) <(:)
seq 3 | tee >(wc -l > count) > /dev/null; sleep 0.2; cat count
{ echo first; echo second > /dev/stdout; } > out; { cat; read -r x < /dev/stdin; echo $x; } < a.txt
