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
# known failure: numbers are doubles, not long doubles
printf '%.20f\n' 0.1
