[ a = a ]; echo $?; [ ]; echo $?; [ -d src ] && [ ! -e missing ]; echo $?
[ a = a; echo $?; x='a b'; [ $x = a ]; echo $?
env [ -L link.txt ]; echo $?; env [ a
