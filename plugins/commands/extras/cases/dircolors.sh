printf 'DIR 01;34\n.rs 33\n' > f; dircolors -b f; dircolors -c f
# known failure: uutils' prints its built-in colors for any terminal
TERM=dumb dircolors -b
dircolors -b missing
