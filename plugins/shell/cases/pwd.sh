cd src; basename "$(pwd)"; PWD=/other; basename "$(pwd)"
ln -s src/util l; cd l; basename "$(pwd)"; basename "$(pwd -P)"
cd src; basename "$(env pwd)"; pwd -z
ln -s src/util l; cd l; basename "$(bash -c pwd)"; unset PWD; basename "$(bash -c pwd)"
cd docs; mv ../docs ../manual; ls; echo *; basename "$(pwd)"; basename "$(pwd -P)"; cd .; basename "$PWD"
cd docs; mv ../docs ../manual; mkdir ../docs; echo a > one; touch two; [ -f guide.md ] && { ls; } | cat; rm ./*
cd src/util; mv ../../src ../../lib; { cat io.rs; } & wait; cd ..; basename "$PWD"; ls
mkdir d; cd d; rmdir ../d; echo a > f; echo $? *; cd ..; ls -d src
top=$PWD; mkdir d; cd d; rm -r "$top/d"; head -n 1 "$top/docs/guide.md"; rm -r tmp workspace; echo $?
top=$PWD; mkdir d; cd d; rmdir "$top/d"; mkdir "$top/d"; echo a > f; touch g; echo $?; ls -A "$top/d"
mkdir $'\xee\xbe\x80' $'d\xe9'; for d in $'\xee\xbe\x80' d$'\xe9'; do (cd "$d"; echo a > f; cp f g; ls; bash -c 'echo *'); done
