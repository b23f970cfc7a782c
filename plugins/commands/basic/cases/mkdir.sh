mkdir -p p/{in,out}
mkdir one two 'with space'
mkdir src
mkdir x/y
mkdir -p src a/b/c
mkdir -p a.txt/x; mkdir -p a.txt
mkdir -p n/ m//o/. x/../y
mkdir -v e; mkdir -pv e/f/g
mkdir -m 700 e; stat -c %a e
mkdir -p -m 777 a/b; mkdir -m go-w,o= c
umask 077; mkdir -p a/b
ln -s src s; mkdir -p s/new; ln -s nowhere d; mkdir -p d
mkdir -p ''
mkdir -m x+y e
mkdir
