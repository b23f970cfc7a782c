date | wc -w; date +%s | wc -c; date +%N | wc -c; date +%s%3N | wc -c
date -u -d @86400 +%Y-%m-%dT%H:%M:%S
date -u -d '2020-01-31 + 1 day' +%F
date -u -d '2024-03-01 12:00 UTC +1 day' '+%F %T %a %s'; date -u -d @0 -Iseconds
date -d @1700000000; date -R -d @1700000000; date -u --date=@1700000000
for p in '' date hours minutes seconds ns s; do TZ=Asia/Kolkata date -d @1700000000.25 -I$p; done
for p in date seconds ns; do date -d @1700000000.25 --rfc-3339=$p; done
date -d '2024-03-05 07:08:09.012' '+%a %A %b %B %c|%C %d %D %e %F %g %G %h %H %I %j %k %l %m %M%n%N %p %P %q'
date -d '2024-03-05 17:08:09' '+%r %R %s %S%t%T %u %U %V %w %W %x %X %y %Y %z %:z %::z %:::z %Z %%'
date -d '2024-03-05 07:08:09.012' '+%-d %-m %_H %0e %^a %^B %#Z %3N %6N %-j %-I %5d %_5Y'
date -d '2024-03-05' '+[%10A] [%-10b] [%010d] [%^10a]'
date -d '2024-03-05' '+%Ey %Od'
date -d '2024-03-05' '+%f %Q %J 100%'
date -d '2024-03-05' '+%Y年%m月 ü'; date +
date -d 1950-06-07 '+%y %g %D %s'; date -d 2100-01-01 '+%y %D'
TZ=Asia/Tokyo date -d @0 +%H
TZ=America/New_York date -d @1700000000; TZ=America/New_York date -d @1690000000 '+%F %T %Z %z'
TZ=Europe/Berlin date -d '2024-07-01 12:00' +%s; TZ=Europe/Berlin date -u -d '2024-07-01 12:00' +%s
TZ=EST5EDT date -d @1690000000; TZ=UTC+3 date -d @0; TZ= date -d @0; TZ=:Asia/Tokyo date -d @0
date -d 'TZ="Asia/Tokyo" 2024-01-01 09:00'
TZ=Europe/Berlin date -d '2024-03-30 12:00 1 day'; TZ=Europe/Berlin date -d '2024-03-30 12:00 24 hours'
TZ=Europe/Berlin date -d '2024-03-31 02:30'
date -d 2024-03-01T12:30:45Z; date -d 2024-03-01T12:30:45+02:00; date -d '2024-03-01 12:30:45.5 -0800' -Ins
date -d 'Fri, 01 Mar 2024 12:30:45 GMT' +%s; date -d 'Fri Mar  1 12:30:45 UTC 2024' +%s
date -d '2024-03-01 12:00 EST' +%R; date -d '2024-07-01 12:00 PDT' +%R; date -d '2024-07-01 12:00 CEST' +%R
for d in 'March 5, 2024' '5 Mar 2024' 03/05/2024 2024/03/05 20240305 '2024-03-05 3pm' '5-Mar-2024' '20240305 1530'; do date -d "$d" '+%F %R'; done
for r in '-1 day' '+2 weeks' '1 month ago' 'next year' yesterday tomorrow '3 days ago' '+1 month -1 day' fortnight; do date -d "2024-03-15 $r" +%F; done
date -d '2024-01-31 +1 month' +%F; date -d '2024-02-29 +1 year' +%F; date -d '2024-03-31 -1 month' +%F
date -d '2024-03-01 12:00:00 90 minutes ago' +%T; date -d '2024-03-01 12:00:00 UTC + 30 seconds' +%T
date -d '2024-03-01 12:00 +1 hour' +%T
date -d 'next monday' '+%a %T'; date -d 'last friday' '+%a %T'; date -d '' +%T; date -d 14:30 +%T; date -d 'tomorrow 9am' +%T
[ "$(date -d 'yesterday' +%F)" = "$(date -d '1 day ago' +%F)" ] && [ "$(date -d now +%F)" = "$(date -d today +%F)" ]
date -d @-1; date -d @-1.5 '+%s %N'
date -r a.txt '+%F %T.%N'; date -r link.txt +%s
printf '2024-01-01\nnonsense\n@5\n' | date -f - +%s
date -r missing
date -d nonsense
date -d 2023-02-29
date -d '2024-01-01 25:00'
date -d @0 -r a.txt
date -I -R
date -Ix
date +%F +%T
date --nonsense
# known failure: an unknown time zone is an error, and not UTC
TZ=No/Where date -d @0 +%H
date -d '2024-03-05 monday' +%F; date -d '2024-03-01 12:00 -2 days' '+%F %T'; date -d '2024-01-31 1 month 1 month' +%F
export TZ=Europe/Berlin; date -d '2024-03-31 02:30 Z'; date -d '2024-10-27 02:30'; date -d '2024-10-27 02:30 CEST'; date -d '2024-01-01 CEST'
date -d '2024-03-05 07:08:09' '+%#B %^P %6w %_C'
TZ=Europe/Berlin date -d '6 months ago' +%z
# known failure: a zone whose name is in the wrong case is an error, and not UTC
TZ=asia/tokyo date -d @0 +%H
# known failure: a flag on %z, %D or %F is refused
date -d @0 +%-z
