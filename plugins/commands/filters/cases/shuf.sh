shuf a.txt | sort
shuf -n 2 a.txt | wc -l; shuf -i 1-5 | sort; shuf -e a b c | sort; shuf -r -n 3 -e x
cat latin nonl.txt | shuf | sort; shuf empty
shuf -o a.txt a.txt; sort -o a.txt a.txt
[ "$(shuf -i 1-50)" != "$(shuf -i 1-50)" ]
shuf -i 5-1
shuf missing
shuf --random-source=/dev/urandom a.txt | sort
# known failure: a file as the random source is refused
shuf --random-source=app.log a.txt
