unexpand -t 4 src/main.rs
printf '        a       b\n' > f; unexpand f; unexpand -a f; unexpand --first-only -t 2 f
unexpand -a latin nonl.txt empty
unexpand missing
printf 'abcdefg h       é      x \t y\n' | unexpand -a; printf '          x\n' | unexpand -t 2,5
