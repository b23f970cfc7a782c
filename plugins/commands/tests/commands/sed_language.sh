# Addresses
sed -n '2p;$p' n
sed -n '2,4p' n
sed -n '4,2p' n
sed -n '2,4!p' n
sed -n '0~3p' n
sed -n '2~3p' n
sed -n '2~0p' n
sed -n '2,~4p' n
sed -n '4,~4p' n
sed -n '2,+0p' n
sed -n '/[15]/,+1p' n
sed -n '/1/,/1/p' n
sed -n '0,/1/p' n
sed -n '/[27]/,4p' n
sed -n '2,0~4p' n
sed -n '4,0~4p' n
sed -n '$,3p' n
sed -n '2d;2,4p' n
sed -n '2,4d;2,3p' n
sed -n '3,4d;2,3p' n
sed -n '2 , 3 ! { p ; }' n
sed -n '\,a|b,p;\%/%p' w
sed -n '/foo/Ip' w
sed -n 'N;/^2$/Mp' n
sed -n '$=' n w nonl
sed -s -n '$=;1F' n w nonl
sed -n '$p' n empty
sed -n '$p' n missing
sed -s -n '/9/,/foo/p' n w
sed -n '$!F' nonl n

# Commands
sed '1!G;h;$!d' n
sed 'G' nonl
sed 'x' nonl
sed 'H;$!d;x' nonl
sed 'g' nonl
sed p nonl nonl
sed 'n;d' n
sed 'n;n;s/$/!/' n
sed 'N;N;s/\n/+/g' n
sed '$!N;P;D' nonl
sed 'a\x⏎N' nonl
sed 'a\x⏎n' n
sed ':a;s/^.\{1,4\}$/ &/;ta' n
sed 's/1/x/;T;s/$/!/' n
sed '2{bend};s/$/!/;:end' n
sed -n '3{p;q5}' n
sed 'a\x⏎3Q7' n
sed 'a\x⏎2q' nonl
sed q3 missing n
sed 2z n
sed = nonl
sed -n l w latin utf crlf
sed -n 'l 5' w
sed -n 'l 1' nonl
sed -n 'l 0' app.py
sed -n -l 20 l app.py
sed 'y/abc/xyz/' w
sed 'y/éö日/eo本/' utf
sed 'N;y/\n\t\\\//1234/' w
sed 'y/aa/bc/' w
sed 'R nonl' n
sed 'R /dev/stdin' nonl < n
sed -s '1R n' w nonl
sed 'r nonl' nonl
sed -n '/1/w out' n
sed -n '/nothing/w out' n
sed -n -e '1w out' -e '$w out' nonl
sed -n 'N;W out' n
sed -n '1w out⏎$r out' n
sed 'w /dev/stdout' nonl
sed 'w /dev/stderr' nonl
sed '1e echo hi' nonl
sed 's/^/echo /e' nonl
sed 's/^/echo /;e' nonl
sed -n 's/^/echo /pe' n
sed -n 's/^/echo /ep' n
sed 'v 4.2' n
sed '#n⏎2p' n
sed '#note⏎2p' n
sed '# no⏎2p # note' n
sed '' latin
sed ';;2d;;' n
sed '1{2!{p}};3{}' n

# s
sed 's/o/0/2' w
sed 's/o/0/2g' w
sed 's/foo/x/Ig' w
sed -n 's/o/0/gp' w
sed 's/x*/-/g' w
sed 's/a*/x/2' w
sed 's/\b/|/g' w
sed 's/\B/|/g' w
sed 's/\</(/g;s/\>/)/g' w utf
sed 's/^o*//g;s/o$/0/g' w
sed 's/\w\+/\u&/g' w utf
sed 's/.*/\L\u&/' w utf
sed 's/.*/\u\L&/' w
sed 's/.*/\U&x\Ey/' utf
sed -E 's/(x?)(foo)/\u\1\2/' w
sed 's/foo/\0\&\\\n\t\q/' w
sed 's/foo/\x26\x5c\cA/' w
sed 's&foo&[\&]&' w
sed 's1foo1\11' w
sed 'N;s/^/>/Mg;s/$/</Mg' w
sed 'N;s/.*/x/M' w
sed 'N;s/[^x]*/x/M' w
sed 'N;s/\`/>/Mg;s/\'"'"'/</Mg' w
sed '/foo/s//x/g' w
sed 's/\(o\)/\1/;s//[\1]/' w
sed 's/a/x/ ; p' w
sed 's/a/x/g p' w

# Regular expressions
sed 's/a\|ab\|aba/x/' w
sed -E 's/(a|ab)(c|bab)?/[\1,\2]/' w
sed -E 's/fo|foo|f/x/g' w
sed 's/a\?\(ab\)\?/[\1]/4' w
sed 's/\(ab\)\1/x/' w
sed -E 's/(.)\1/<&>/g' w utf
sed -E 's/(foo) \1/x/I' w
sed -E 's/(a*)b\1*/[\1]/g' w
sed -E '$!N;/^(.*)\n\1$/!P;D' w
sed -E 's/\b(\w+) \1\b/\1/' w
sed 's/a|b+c?/x/;s/{x}/y/;s/(z)/w/' w
sed -E 's/a\|b\+c\?/x/;s/\{x\}/y/;s/\(z\)/w/' w
sed 's|a\|b|x|' w
sed -E 's|a\|b|x|' w
sed 's/ ^$ /x/' w
sed 's/\(^f\|z$\)/x/g' w
sed 's/*/x/;s/^*/x/;s/\(*\)/x/' app.py
sed 's/\+/x/' w
sed 's/o\{2\}/x/;s/a\{,1\}b/y/;s/O\{1,\}/z/' w
sed -E 's/o{1}{2}/x/;s/a+*b/y/' w
sed -E 's/()|foo/x/' w
sed 's/[][]/x/g' w
sed 's/[^]a]/x/g' w
sed 's/[a-]/x/g;s/[/]/y/;s/[\]/z/' w
sed 's/[\t\n]/x/g' w
sed 's/[\w\.]/x/g' app.py
sed 's/[&~^-]/x/g' w
sed 's/[[.a.][=b=]]/x/g' w
sed 's/[[:upper:]]/U/g;s/[[:lower:]]/l/g;s/[[:punct:]]/p/g;s/[[:blank:]]/_/g' w utf
sed 's/[[:alpha:]]/a/g;s/[^[:print:]]/?/g' utf crlf
sed 's/[[:alnum:]]/a/g;s/[[:cntrl:]]/c/g;s/[[:graph:]]/g/2g' w utf
sed 's/[[:xdigit:]]/x/g;s/[[:digit:]]/d/g' conf
sed 's/\W/_/g' w utf
sed 's/\S\s/_/g' w
sed 's/\d\+/x/' conf
sed 's/\x5e/x/;s/\x2e/y/' w
sed 's/É/x/Ig' utf
sed 's/./x/g' utf latin
sed 's/[^a]/x/g' latin
sed 's/[^\x00-\x7f]/x/g' utf latin
sed 's/[\x80-\xff]/x/g' latin
sed 's/\xc3\xa9*/e/;s/\x00/0/' utf latin
LC_ALL=C sed 's/./x/g' utf latin
LC_ALL=C sed 's/[\x80-\xff]/x/g' utf latin
LC_ALL=C sed 's/[^[:print:]]//g;s/\w/\u&/' utf latin
LC_ALL=C sed 's/é/e/I;y/ö/oe/' utf

# Options
sed -z 's/^/>/' nul
sed -z 's/^/>/Mg' nul
sed -z 'N;G;l;=;F' nul
sed -z 'i\x⏎a\y' nul
sed -z '$!N;P;D' nul
sed -n p - n < w
sed -n p /dev/stdin < w
sed -f script n
sed -f - n < script
sed -u -b 2q n
sed --quiet --regexp-extended --expression 's/(1)/\1\1/p' n
sed -ne 1p -e2p n
sed --sandbox 2d n

# Errors
sed
sed -x p n
sed p missing n
sed p sub
sed -f missing n
sed --sandbox 'w out' n
sed 'w missing/out' n
sed k n
sed 1 n
sed 1,p n
sed 0p n
sed 0,3p n
sed +1p n
sed '1!!p' n
sed 1,2q n
sed pp n
sed '{p' n
sed 'p}' n
sed '1:a' n
sed : n
sed bx n
sed a n
sed -e a -e p n
sed r n
sed 'v 9.0' n
sed /a n
sed //p n
sed s/a/b n
sed s/a/b/x n
sed s/a/b/gg n
sed s/a/b/0 n
sed s/a/b/1g2 n
sed 's/a/\1/' n
sed 's//x/I' n
sed séaébé n
sed y/ab/c/ n
sed 's/\(a/x/' n
sed 's/a\)/x/' n
sed 's/\1/x/' n
sed 's/[a/x/' n
sed 's/[z-a]/x/' n
sed 's/[a-c-e]/x/' n
sed 's/[[:foo:]]/x/' n
sed 's/a\{1/x/' n
sed 's/a\{2,1\}/x/' n
sed 's/a\{99999\}/x/' n
sed 's/a**/x/' n
sed 's/\x5c/x/' n
sed -E 's/*a/x/' n
sed -E 's/(?:a)/x/' n
sed -E 's/a{x}/x/' n
sed -E 's/(a)|b\1/x/' n
