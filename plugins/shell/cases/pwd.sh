cd src; basename "$(pwd)"; PWD=/other; basename "$(pwd)"
ln -s src/util l; cd l; basename "$(pwd)"; basename "$(pwd -P)"
cd src; basename "$(env pwd)"; pwd -z
