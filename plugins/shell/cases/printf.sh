printf '%s-%s\n' a b c; printf 'none\n' a; printf '%s|%d|\n'; printf '%%\101\x41\n'; printf -- '-a\n'
printf '[%5s][%-5s][%.2s][%*s][%-*.*s][%c]\n' a b cdef 3 g 4 1 hi jk
printf '%d %i %+d % d %05d %-4d| %.3d %x %#X %#o %u\n' 1 0x10 2 3 -4 5 6 255 255 8 -1
printf '%d %d %d\n' "'a" '"é' 010; printf '%d\n' 12abc '' 99999999999999999999
printf '%f %.2f %8.3f %-8.1f| %e %.0f %.0f %G %g %g %g %#g\n' 1 2.675001 3.14159 2 12345.678 0.5 1.5 1e-10 100000 1000000 0.0001 1
printf '%f %5.1f\n' inf x
printf '%q ' a 'b c' '' "it's" $'a\nb' '~' a=b é '*' $'\xff'
printf '%b|' 'a\tb' '\0101' 'c\cd' never
printf -v x '%03d' 7; printf -v 'a[1]' %s y; echo $x ${a[1]}; printf -v 1x a
printf '%(%F %T)T|%12(%Y)T\n' 86400 0; TZ=Asia/Tokyo printf '%(%H)T\n' 0
printf 'a%y'; echo $?; printf '%'; echo $?; printf; echo $?
env printf '%s:%d\n' a 1; printf 'a\nb\n' | xargs printf '<%s>'
printf '%.20f\n' 0.1
printf '%.0f %f %.25g %.30e %g\n' 18446744073709551615 123456789012345678901234567890 0.1 1e-400 1e4000
printf '%a %A %a %a %.2a %.0a %#.0a %020a %.20a %a\n' 1 0.1 0 -2.5 1.999999 15.5 1 3 1 0x1p-16445
printf '%.2f %.2f %.0f %.0f %.0e %#.0e %.0g %g %g %010.2e\n' 2.675 1.005 2.5 3.5 2.5 2.5 15 999999.5 0.00009999999 -1
printf '%g|' nan -nan 'nan(1)' -Infinity 0x1.8 0x.8p1 .5 5. ' 1' +1 010 '' -0 "'a"
for x in 1e5000 1e-5000 infin 0x 1e+ . '1 ' - 0x1p; do printf '%g ' "$x" 2> err; echo $? $(wc -l < err); done
set -o posix; printf '%.20f %.20Lf %a %La %.0a\n' 0.1 0.1 0.1 0.1 1.9
