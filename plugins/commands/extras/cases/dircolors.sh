printf 'DIR 01;34\n.rs 33\n' > f; dircolors -b f; dircolors -c f
TERM=dumb dircolors -b
dircolors -b missing
printf 'TERM xterm*\nTERM vt100\nDIR 34 # blue\nTERM other\nLINK 36\n' > f; TERM=xterm-256color dircolors -b f
# known failure: there is no built-in database
TERM=xterm dircolors -b
