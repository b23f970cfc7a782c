sleep 5 & kill -0 $!; echo $?; kill -s TERM $!; wait $!; echo $?; kill -0 $!
sleep 5 & echo $! | xargs kill; wait $!; echo $?
kill -l 15 143 INT; kill -l | head -n 2; kill -l 99
kill; echo $?; kill -NOSUCH $$; echo $?; kill abc; echo $?; kill %3
(kill $BASHPID; echo never); echo $?
trap '' HUP; bash -c 'kill -HUP $$; echo alive'; bash -c 'trap "echo bye" EXIT; kill $$; echo never'; echo $?
