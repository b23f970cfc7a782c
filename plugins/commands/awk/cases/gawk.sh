gawk '{print $2}' app.log
gawk 'match($0, /user=(\w+)/, m) {print m[1]}' app.log
gawk --field-separator=, --assign=n=2 '{print $n}' data.csv
gawk 'BEGIN {'
