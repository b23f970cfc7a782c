nohup cat -n a.txt
nohup bash -c 'kill -HUP $$; echo alive'
nohup bash -c 'exit 3' > out 2>&1 & wait $!
nohup nosuchcommand
nohup
