stdbuf -oL cat -n a.txt
stdbuf -i0 -o0 -e 4K bash -c 'exit 3'
stdbuf -ox cat a.txt
stdbuf cat a.txt
stdbuf -oL nosuchcommand
