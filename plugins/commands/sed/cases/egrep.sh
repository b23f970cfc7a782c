egrep 'a{1}p+' fruit.txt
egrep -rn 'todo|TODO' src | sort
egrep -v '^(#|$)' conf
egrep -o '[0-9]+ms' app.log
egrep -F a fruit.txt
