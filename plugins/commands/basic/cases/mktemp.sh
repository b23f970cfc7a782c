t=$(mktemp); echo a > "$t"; cat "$t"; rm "$t"
d=$(mktemp -d); cd "$d"; touch f; ls; rm -r "$d"
t=$(mktemp); d=$(mktemp -d); stat -c %a "$t" "$d"; echo "${t%.*} ${#t}"; rm -r "$t" "$d"
t=$(mktemp log.XXXX); echo "${t%.*} ${#t}"; rm "$t"
t=$(mktemp -p docs --suffix=.py); echo "${t%%.*} ${t##*.}"; rm "$t"
t=$(TMPDIR=docs mktemp -t aXXX.txt); echo "${t::6} ${t##*.}"; rm "$t"
t=$(mktemp -u XXXXXX); echo ${#t}
[ "$(mktemp -u)" != "$(mktemp -u)" ]
mktemp XX
mktemp missing/XXX
mktemp -q -p missing
