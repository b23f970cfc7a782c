rm a.txt
rm -f missing
rm missing a.txt
rm src
rm -rf src
rm *.txt
rm -d docs
mkdir e; rm -dv e
rm -v a.txt 'with space.txt'; rm -rv docs
rm -rf .; rm -f ''; rm -r src/; rm link.txt
rm -r src/..; rm -rf src/util/./
rm -f a.txt/x; rm -r missing
rm -rf a.txt/; rm a.txt/; ls a.txt/
rm -r ''
ln -s src s; rm -r s; ln -s ../src docs/s; rm -r docs
ln -s src/util s; rm s/../a.txt; rm s/../lib.rs; ls s/..
ln -s nowhere dangling; rm dangling
chmod 444 a.txt; rm -f a.txt
touch ./-f; rm -- -f
printf 'y\nn\n' | rm -i a.txt b.txt
yes | rm -ri src; echo n | rm -rI docs
rm -f
rm
rm -x a.txt
mkdir -p d/e; touch d/e/f; rm -rv d/
