tty
tty -s
tty -x
