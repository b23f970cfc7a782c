cd src; basename "$(pwd)"; PWD=/other; basename "$(pwd)"
ln -s src/util l; cd l; basename "$(pwd)"; basename "$(pwd -P)"
cd src; basename "$(env pwd)"; pwd -z
ln -s src/util l; cd l; basename "$(bash -c pwd)"; unset PWD; basename "$(bash -c pwd)"
cd docs; mv ../docs ../manual; ls; echo *; basename "$(pwd)"; basename "$(pwd -P)"; cd .; basename "$PWD"
cd docs; mv ../docs ../manual; mkdir ../docs; echo a > one; touch two; [ -f guide.md ] && { ls; } | cat; rm ./*
cd src/util; mv ../../src ../../lib; { cat io.rs; } & wait; cd ..; basename "$PWD"; ls
mkdir d; cd d; rmdir ../d; echo a > f; echo $? *; cd ..; ls -d src
