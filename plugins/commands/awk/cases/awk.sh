# Everyday programs
awk '{print $1}' app.log
awk -F, 'NR>1 {print $2}' data.csv
awk -F, 'NR>1 {s+=$3} END {print s}' data.csv
awk -F, 'NR>1 {s+=$3} END {printf "%.2f\n", s/(NR-1)}' data.csv
awk -F, '$3>30 && NR>1' data.csv
awk 'END {print NR}' fruit.txt
awk '{print NR": "$0}' fruit.txt
awk '{print $NF}' app.log
awk '!seen[$0]++' fruit.txt
awk '/ERROR/ {n++} END {print n+0}' app.log
awk '{c[$3]++} END {for (k in c) print k, c[k]}' app.log | sort
awk -v n=2 'NR==n' fruit.txt
awk 'BEGIN {FS=","; OFS="\t"} {$1=$1; print}' data.csv
awk '{gsub(/a/, "4"); print}' fruit.txt
awk '{print length($0), toupper(substr($0,1,2))}' fruit.txt
awk 'NR==FNR {a[$0]; next} $0 in a' a.txt b.txt
awk 'NR>=2 && NR<=3' fruit.txt
awk '/ERROR/,/WARN/' app.log
awk '{n=split($2, t, ":"); print n, t[1]}' app.log
awk 'match($0, /[0-9]+ms/) {print substr($0, RSTART, RLENGTH)}' app.log
awk -F, 'NR>1 {print > ($2 ".out")}' data.csv
awk '{printf "%-10s|%5d\n", $1, NR}' fruit.txt
awk 'FNR==1 {print FILENAME}' a.txt b.txt
awk 'function sq(x) {return x*x} BEGIN {for (i=1;i<=3;i++) print sq(i)}'
awk 'BEGIN {exit 3}'
awk 'NF' notes.md
awk 'BEGIN {RS=""} {print NR, NF}' notes.md
seq 20000 | awk '{s+=$1} END {print s}'
awk 'BEGIN{for(;;) print 1}' | head -1
awk '/^# /{f=1; next} /^the/{f=0} f' notes.md
awk 'length > 5 {print FILENAME ":" FNR ": " length}' fruit.txt notes.md
awk '{a[NR]=$0} END {for (i=NR; i; i--) print a[i]}' a.txt
awk '{s = s sep $0; sep = ","} END {print s}' a.txt
awk 'ORS = NR%2 ? "," : "\n"' a.txt
awk '$1 > max || NR == 1 {max = $1} END {print max}' numbers.txt
awk 'END {print $0, NF, $1}' app.log

# The command line
awk -f count.awk notes.md
echo 'BEGIN {print "from stdin"}' | awk -f -
awk -e 'BEGIN {x = 1}' -e 'BEGIN {print x}'
awk '{print x, $0}' x=1 a.txt 'x=a\tb' b.txt
awk -v 'a=x\ny' -v n=010 -- 'BEGIN {print a, n + 1, n == 10}'
awk -F= '{print $2}' app.log; awk -F '\t' '{print NF}' a.txt; awk -F'[ :]' '{print $3}' app.log
echo 'a|b.c' | awk -F'|' '{print $2}'; echo 'a|b.c' | awk -F. '{print $2}'; echo 'a||b' | awk -F'\\|\\|' '{print $2}'
awk 'BEGIN {for (i = 1; i < ARGC; i++) print ARGV[i]}' -x y
awk 'BEGIN {ARGV[1] = ""; ARGV[ARGC++] = "nonl.txt"} {print ARGIND, $0}' a.txt b.txt
echo piped | awk '{print FILENAME, $0}' nonl.txt -
X=5 awk 'BEGIN {print ENVIRON["X"] + 1, ENVIRON["X"] < 10}'
awk '' missing; awk 'BEGIN {print 1}' missing
awk 1 a.txt missing b.txt
awk 1 dir a.txt
awk -f missing
awk
awk --no-such-option 1 a.txt > out; code=$?; rm out; exit $code
awk -i inplace 'BEGIN {print "start"} {print NR, $0} END {print "end"}' a.txt b.txt
awk -i inplace '{print 1 / (NR - 2)}' a.txt; rm -f a.txt.gawk.*

# Records and fields
awk 1 empty nonl.txt crlf.txt latin1.txt
awk '{print length($1), $NF}' crlf.txt utf8.txt; awk '{print $NF, $1}' latin1.txt
LC_ALL=C awk '{print length($1), toupper($0)}' latin1.txt
awk '{$2 = ""; print; print NF; $7 = "x"; print; NF = 2; print; $0 = "a b c"; print NF}' app.log
awk '{NF--; OFS = "-"; print; $1 = $1; print}' app.log
awk '{FS = ","; print $1}' data.csv
echo ' a  b ' | awk -F'[ ]' '{print NF}'; echo 'a,,' | awk -F, '{print NF}'; echo | awk -F, '{print NF}'
awk -v FS= '{print NF, $2}' utf8.txt
awk -v FPAT='([^,]*)|("[^"]*")' '{for (i = 1; i <= NF; i++) printf "<%s>", $i; print ""}' quoted.csv
awk -v FIELDWIDTHS='4 1:2 1:2 *' '{print NF, $3, $2, $1, $4}' app.log
printf '\n\na:b\nc\n\n\n\nd:e\n' | awk -v RS= -F: '{print NF, $3, length(RT)}'
awk -v RS='[0-9]+ms' '{print NR, NF, RT}' app.log
awk -v RS='\r\n' '{print length}' crlf.txt
awk -v RS='^$' '{print NR, length}' notes.md
printf 'a\0b c\0' | awk -v RS='\0' '{print NF}'
seq 100000 | awk -v RS='0+\n' '{n += length(RT)} END {print NR, n}'
seq 100000 | tr '\n' ' ' | awk '{print NF, $NF, length}'
awk '{i = 1; print $++i, $i++, $(i + 1), $NF - 1, -$1}' app.log
awk '{print $(-1)}' a.txt
awk 'BEGINFILE {if (ERRNO) {print "skip", FILENAME; nextfile} print "begin", FILENAME} FNR == 2 {nextfile} 1; ENDFILE {print "end", FNR}' a.txt missing empty b.txt

# Values
echo '10 9 1e1 abc +10.0 0x1A .' | awk '{print ($1 > $2), ($1 == $3), ($1 < $4), ($1 == $5), ($1 "" > $2), $6 + 0, ($7 == 0), ($9 == 0), ($9 == "")}'
awk 'BEGIN {print x + 0, "[" x "]", x == 0, x == "", !x, length(x)}'
awk 'BEGIN {print 1e6, 1e15, 2^53, 2^64, 1e30, 0.1 + 0.2, 1/3, 1e-5, 123456789.5, -0, 017, 0x1F, 2**10, -2^2, 2^3^2, -7 % 3, 5.5 % 2}'
awk 'BEGIN {print -log(0), log(0), "+inf" + 0, "inf" + 0, "nancy" + 0, "1e" + 0, " 12abc" + 0}'
awk 'BEGIN {print log(-1), sqrt(-1)}'
awk 'BEGIN {CONVFMT = "%.2f"; OFMT = "%.3f"; x = 3.14159; a[x]; for (k in a) print x, x "", k, 17 ""}'
awk 'BEGIN {print 1 " " -1, 1 2 * 3, 1 - 1 "2", !1 + 1, 1 < 2 ? "y" : "n", (1)(2); x = y = 3; x ^= 2; x %= 5; print x, y++ + ++y}'
echo '1 a' | awk '{a[1]; r = @/x/; print typeof($1), typeof($2), typeof(1), typeof(a), typeof(u), typeof(r), "axb" ~ r, isarray(a)}'
awk 'BEGIN {print "\101\x42\t\"\\", "a\.b"}'

# printf
awk 'BEGIN {printf "%d %i %5d|%-5d|%05d %+d % d %.3d %x %X %#x %o %#o %u %c%c %%\n", 3.9, -3.9, 1, 2, -3, 4, 5, 6, 255, 255, 255, 8, 8, -1, 65, "hi"}'
awk 'BEGIN {printf "%f %.0f %8.2f %e %.2E %g %g %g %#g %G %a\n", 1.5, 2.5, 3.14159, 1234.5, 0.00012, 100000, 1e6, 1e-5, 1, 1e-10, 1.5}'
awk 'BEGIN {printf "%*d|%-*s|%.*f|%*d|\n", 4, 1, 4, "a", 1, 2.25, -3, 7; printf "%2$s %1$s\n", "a", "b"; printf("%ld %\047d %d\n", 1, 1234567, 2^70)}'
awk '{printf "%-8s|%.2s|%c|%c\n", $1, $1, $2, 233}' utf8.txt
awk 'BEGIN {printf "%s %s\n", "a"}'

# Strings
awk 'BEGIN {s = "hello"; print substr(s, 0, 2), substr(s, -1), substr(s, 2), substr(s, 1.9, 1.9), substr(s, 9) "|", substr(s, 2, -1) "|", index(s, "l"), index(s, "z")}'
awk '{print toupper($0), tolower($0), substr($0, 2, 2), index($0, " "), match($0, / ./), RLENGTH}' utf8.txt
LC_ALL=C awk '{print length, toupper($1), index($0, " "), gsub(/./, "x")}' utf8.txt
awk 'BEGIN {s = "abc"; print gsub(/b*/, "-", s), s; s = "a.b"; sub(/\./, "[&|\\&|\\\\&]", s); print s; s = "aaa"; gsub(/^a/, "", s); print s; gsub("", "x", s); print s}'
awk '{n = sub(/INFO/, "two words"); print n, NF; gsub(/-/, "/", $1); print}' app.log
awk '{print gensub(/([0-9]+)-([0-9]+)/, "\\2.\\1", 1), gensub(/0/, "<&>", "g", $2), gensub("0", "O", 2, $2)}' app.log
awk 'match($0, /([a-z]+)=(x)?(.*)/, m) {print m[0], m[1], m[3], m[3, "start"], m[3, "length"], 2 in m} END {print match("", /x/), RSTART, RLENGTH}' app.log
awk 'BEGIN {print match("abcd", /a|ab|abc/), RLENGTH; print "a/b" ~ /a[/]b/, "a/b" ~ /\//, "aa" ~ /^a{2}$/, "a b" ~ /\<b\y/, "a]" ~ /[\]]/, "=" ~ /=/, "a1" ~ "^[[:alpha:]]\\w$"}'
awk 'BEGIN {n = split(" a  b ", p, " ", s); print n, p[2], "[" s[0] "][" s[1] "][" s[2] "]"; print split("a1b22c", p, /[0-9]+/, s), s[2]; print split("", p), length(p), split("abc", p, "")}'
awk 'BEGIN {n = patsplit("a1b22c", p, /[0-9]+/, s); print n, p[1], p[2], s[0], s[1], s[2]}'
awk -v IGNORECASE=1 '/date/ || $0 == "APP" {print index($0, "A"), gsub(/A/, "_"), $0}' fruit.txt
awk 'BEGIN {print strtonum("0x1F"), strtonum("017"), strtonum("1.5x"), and(12, 10), or(1, 2, 4), xor(5, 1), lshift(1, 40), rshift(256, 4), compl(0), int(-3.9)}'
awk 'BEGIN {printf "%.6f %.6f %.6f %.6f %.6f\n", sin(1), cos(1), atan2(0, -1), exp(1), sqrt(2); srand(7); a = rand(); print srand(7), a == rand(), a < 1}'
awk 'BEGIN {t = mktime("2024 02 30 25 00 00"); print t, strftime("%F %T %a %b %e %j %Z|%c", t), strftime("%s", 5, 1), mktime("x"), (systime() > 1e9)}'
TZ=America/New_York awk 'BEGIN {print strftime("%F %T %Z %z", 1720000000), mktime("2024 01 01 00 00 00"), mktime("2024 01 01 00 00 00", 1)}'

# Arrays
awk 'BEGIN {a[10]; a[2]; a["1"]; a[0]; a[300]; for (k in a) print k, (k > 5); delete a[2]; print length(a), 2 in a; delete a; print length(a)}'
awk 'BEGIN {n = split("a b c d", q); delete q[2]; q[5] = "e"; q[2] = "B"; for (k in q) print k, q[k]}'
awk 'BEGIN {a[1, "x"] = 1; for (k in a) {split(k, p, SUBSEP); print p[2]}; if ((1, "x") in a) print "in"; b["01"]; print 1 in b}'
awk -F, 'NR > 1 {a[$2][$1] = $3} END {PROCINFO["sorted_in"] = "@ind_str_asc"; for (c in a) for (n in a[c]) print c, n, a[c][n], length(a[c])}' data.csv
for o in ind_str_desc ind_num_asc val_num_desc val_str_asc val_type_asc; do awk -v o=$o '{a[NR * 3] = $0} END {PROCINFO["sorted_in"] = "@" o; for (k in a) printf "%s=%s ", k, a[k]}' numbers.txt fruit.txt; done
awk '{a[$0] = $0} END {n = asort(a, v); asorti(a); for (i = 1; i <= n; i++) print a[i], v[i]}' numbers.txt fruit.txt
awk 'function longer(i, a, j, b) {return length(b) - length(a)} {w[NR] = $0} END {asort(w, s, "longer"); print s[1], s[4]}' app.log
awk 'BEGIN {a[1]; PROCINFO["sorted_in"] = "@nonsense"; for (k in a) print k}'
awk 'BEGIN {a = 1; a[1] = 2}'
awk 'BEGIN {a[1] = 2; print a}'

# Control and functions
awk 'BEGIN {do {i++; if (i == 2) continue; if (i > 4) break; print i} while (1); while (i--) ; print i}'
awk '{switch ($0) {case "app": print 1; break⏎case /^b/: print 2⏎case 10: print 3; break⏎default: print 4}}' fruit.txt numbers.txt
awk 'NR == 2 {exit 4} 1; END {print "end"; exit}' a.txt
awk 'function skip() {next} NR % 2 {skip()} 1' a.txt
awk 'function fill(a) {a["k"] = 1} function outer(a) {fill(a)} function set(s) {s = 1} BEGIN {outer(x); set(y); fill(z[1]); print x["k"], y "", z[1]["k"]}'
awk 'function depth(n) {return n ? 1 + depth(n - 1) : 0} BEGIN {print depth(50000)}'
awk 'function first(a, k) {for (k in a) return k} BEGIN {a[1]; a[2]; for (k in a) print k, first(a)}'
awk 'function walk(a, p, k) {for (k in a) if (isarray(a[k])) walk(a[k], p k "."); else print p k, a[k]} BEGIN {t[1][2][3] = "x"; t[2] = "y"; walk(t)}'
awk 'BEGIN {for (i = 0; i < 200000; i++) s = s "abcde"; print length(s)}'
awk 'BEGIN {while (i++ < 11) printf "%1000000s\n", i}' | wc -c
awk 'BEGIN {print 1'
awk '{print $1,}' a.txt
awk 'BEGIN {print "a}'
awk '/(/' a.txt
awk 'BEGIN {break}'
awk 'BEGIN {missing(1)}'
awk 'BEGIN {print "before"; print 1 / x}'

# Redirections
awk 'NR == 1 {getline; print; getline x; print x, NR, $0} END {print getline}' a.txt
awk 'BEGIN {while ((getline line < "a.txt") > 0) n++; print n, NR, line; close("a.txt"); getline < "a.txt"; print $1, NF; print (getline < "missing"), ERRNO}'
awk 'BEGIN {c = "echo a b; exit 3"; c | getline; print $2, NR, close(c); while ("seq " 3 | getline v[++i] > 0) print v[i], NR; print close("x")}'
echo hi | awk 'BEGIN {getline x < "/dev/stdin"; print x}'
awk '{print | "sort -r"} END {close("sort -r"); print "done"}' a.txt
awk 'BEGIN {print "head"} {print | "sort"} END {print "tail"}' a.txt
awk 'BEGIN {printf "a"; print system("echo b; exit 2"); print "x" > "f"; system("cat f"); print "y" >> "b.txt"; print fflush(), fflush("f")}'
awk '{f = "part" NR % 2; print > f ".txt"} END {close("part0.txt"); print "again" > "part0.txt"}' a.txt
awk 'BEGIN {print "e" > "/dev/stderr"; print "o" > "/dev/stdout"; print "n" > "/dev/null"}' 2> err
awk 'BEGIN {print 1 > "dir/no/f"}'
awk 'BEGIN {ENVIRON["X"] = "1"; system("echo $X")}'
seq 100000 | awk '{print | "head -1"} END {print "done"}'
awk '/\d/' app.log
awk 'BEGIN {a[10]; a[9]; for (o = 1; o <= split("ind_num ind_str val_num", n); o++) {PROCINFO["sorted_in"] = "@" n[o] "_asc"; for (k in a) print k, (k > 5)}}'

# known failure: the order of subscripts that are not integers is that of their creation
awk '{a[$0]} END {for (k in a) print k}' fruit.txt
# known failure: there are no coprocesses
awk 'BEGIN {print "b" |& "cat"; close("cat", "to"); "cat" |& getline; print}'
# known failure: rand has another sequence
awk 'BEGIN {srand(1); print rand()}'
# known failure: there is no warning about bytes that are not UTF-8
awk '{print length($1)}' latin1.txt
# known failure: an empty match does not split a character, as it does in gawk 5.2
awk '{gsub(/x*/, "-")} 1' utf8.txt
