unlink a.txt; unlink link.txt
unlink src
unlink missing
unlink a.txt b.txt
