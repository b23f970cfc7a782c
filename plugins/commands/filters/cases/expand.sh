expand -t 2 <<< $'a\tb'
printf '\ta\tb\n' > f; expand f; expand -i -t4 f; expand -t 2,7 f; expand -4 f
printf 'caf\xe9\tx\r\n\ty' | expand
expand <<< $'é\tb'
expand -t 0 a.txt
expand missing
