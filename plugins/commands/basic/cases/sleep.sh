sleep 0; sleep 0.01 .01s 0.0001m 1e-3
timeout 0.05 sleep infinity
timeout 0.05 sleep 1d
sleep 5 & kill $!; wait $!; echo $?
sleep
sleep 1x
sleep -1
sleep nan
