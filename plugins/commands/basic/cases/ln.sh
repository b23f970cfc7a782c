ln -s a.txt l && cat l && readlink l
ln -sf b.txt link.txt; cat link.txt
ln -s src s; ls s/; grep -c fn s/lib.rs
ln -sr a.txt docs/l; readlink docs/l
ln -sr src/util/io.rs src/l; ln -sr link.txt missing docs; ln -sr docs docs/self
ln -s src s; ln -sfn docs s; ln -s ../a.txt ../b.txt docs; ln -s docs/guide.md; ln -s a.txt b.txt
ln -s src s; ln -sf ../a.txt s; ln -sfT docs s
ln -sv nowhere dangling; ln -sbv a.txt b.txt
ln -s -t docs ../a.txt
echo n | ln -si a.txt b.txt
ln -sf a.txt a.txt
ln -sfT a.txt docs
ln -s a.txt missing/l
ln -s
# known failure: a sandbox has no hard links
ln a.txt hard
