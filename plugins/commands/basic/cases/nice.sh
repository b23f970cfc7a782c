nice cat a.txt
nice -n 10 bash -c 'exit 3'
nice -5 cat -n a.txt
nice -n x cat a.txt
nice -n 5
nice nosuchcommand
# known failure: a sandbox has no priorities
echo $(($(nice -n 5 nice) - $(nice)))
