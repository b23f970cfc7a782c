unexpand -t 4 src/main.rs
printf '        a       b\n' > f; unexpand f; unexpand -a f; unexpand --first-only -t 2 f
unexpand -a latin nonl.txt empty
unexpand missing
