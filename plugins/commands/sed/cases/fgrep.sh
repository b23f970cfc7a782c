fgrep a.b notes.md
fgrep -n 'items[0] * 2' app.py
fgrep -vxf b.txt a.txt
fgrep -c '\' w
fgrep a missing
