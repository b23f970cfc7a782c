echo '1 + 2 * 3' | bc
echo 'scale=2; 10 / 3; -10 / 3; 1 / 8; 0.00; 100 * 17 / 230' | bc
bc -l <<< '10 / 3; 1 / 4; 2 ^ -2; 1.5 * 2'
paste -sd+ numbers.txt | bc
bc <<< '7 / 2; 7 % 2; -7 % 2; 7.5 % 2; scale = 2; 7 % 3; 1.50 * 2.55; 1.5 ^ 3; -2 ^ 2; 2 ^ 3 ^ 2; 0 ^ 0'
bc <<< '3.5 > 2; 1 == 1.0; 1 != 1; !0; !1 < 2; 1 && 0 || 3; 0 && (b = 1); b; a = 3 < 5; a'
bc <<< 'x = 5; x += 2; x *= 3; x ^= 2; x %= 100; x; x++; ++x; x--; (x = 2); last + 1; . + 1'
bc <<< 'sqrt(2); sqrt(2.000); sqrt(16); sqrt(1.00); scale = 30; sqrt(2); sqrt(0)'
bc <<< 'length(100.10); length(0.001); length(0); scale(1.10); scale(5); scale'
bc <<< '2 ^ 300; 1 / 3 + 10 ^ 67; 10 ^ 68'
BC_LINE_LENGTH=0 bc <<< '2 ^ 300'; BC_LINE_LENGTH=10 bc <<< '2 ^ 40'
echo '2 ^ 300' | bc | bc
bc <<< 'obase = 16; 255; -10.25; .5; obase = 2; 10; .1; obase = 20; 45.55; obase = 1000; 1234567.0001'
bc <<< 'ibase = 16; FF; FF.8; A; ibase = A; 12; ibase = 2; 1010; .11; 12'
bc <<< 'obase = 2; ibase = 16; F0'
bc <<< 'ibase = 1; ibase; ibase = A; scale = -1; scale'
bc -l <<< '4 * a(1); s(1); c(1); e(1); l(2); j(0, 1); j(2, 3.5)'
bc -l <<< 's(0); c(0); e(0); l(1); a(0); l(0); e(100); e(-100); s(100); l(0.001); a(-50)'
bc -l <<< 'scale = 100; 4 * a(1); scale = 3; l(1000) / l(10); e(l(2) * 0.5); scale'
bc -l <<< 'ibase = 16; e(A); define e(x) { return 1 }⏎e(5); l(2)'
echo 'f(50)' | bc -q factorial.bc
echo 'length(f(3000))' | bc factorial.bc
echo '6 -7.5' | bc product.bc
bc <<< 'for (i = 0; i < 5; i++) { if (i == 1) continue; if (i == 4) break; i }; while (i--) s += i; s'
bc <<< 'if (0) 1 else 2⏎if (1)⏎3⏎{ 4; 5⏎6 }'
bc <<< 'define g() { return x }⏎define f(x) { auto y; y = 2; return g() + y }⏎x = 1; y = 9; f(5); x; y'
bc <<< 'define void f(*a[], b[]) { a[1] = 5; b[1] = 6 }⏎f(p[], q[]); p[1]; q[1]; p[1]++; p[1] += 2; p[1]'
bc <<< '"plain\n"; print 1, " and ", 2.50, "\t\q\\\n"'
bc <<< '1; halt; 2'; bc <<< '3⏎4; if (0) quit⏎5'
bc < /dev/null
bc <<< '1 / 0; 2⏎3'
bc <<< '1 +* 2; 4⏎5'
bc <<< 'sqrt(-1)⏎f(1)⏎a[-1]⏎2 ^ 1.5'
bc <<< '1e3'
printf '1 + 1' | bc
printf '1 + 1\r\n\xff\n2\n' | bc
bc missing
bc -x > out; code=$?; rm out; exit $code

# known failure: the functions of -l are exact to the last digit, which GNU's are not always
bc -l <<< 'scale = 2; c(11.41)'
