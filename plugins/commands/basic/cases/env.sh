export Y=2; sh -c 'echo $Y'; env | grep ^Y=
env -i A=1 B=2 A=3
env - A==b
env -i -0 A=1 B=
env A=1 bash -c 'echo $A'
A=1 B=2 env -u A bash -c 'echo "[$A$B]"'
env -i A=$'\xe9' env
env -C src ls
env -C missing ls
env -C src
env -S 'A=1 bash -c "echo  a" # comment'
env -S "bash -c 'echo \$0 \$1' zero" one
env -S '"open'
env ./run.sh one two
env bash -c 'exit 7'
echo in | env cat -n
env ls -d src
env nosuchcommand
env ./a.txt
env -u A=1 ls
env -x
env sleep 5 & sleep 0.2; kill $!; wait $!; echo $?
