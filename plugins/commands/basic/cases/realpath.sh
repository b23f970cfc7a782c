realpath --relative-to=src docs/guide.md
realpath -e missing
realpath -m --relative-to=. x/../y/z link.txt
realpath -s --relative-to=docs link.txt
[ "$(realpath .)" = "$(pwd -P)" ]; cd src; [ "$(realpath ../link.txt)" = "$(cd ..; pwd -P)/a.txt" ]
realpath --relative-base=. new src//util/; realpath / /..
realpath missing/x
realpath a.txt/
realpath -q missing/x
realpath ''
ln -s src/util s; realpath -L --relative-to=. s/..; realpath --relative-to=. s/..; realpath -s new/./
# known failure: a loop of symlinks is an error with -m too
ln -s loop loop; realpath -m --relative-to=. loop
