readlink link.txt
readlink -f link.txt | xargs basename
readlink -n link.txt; readlink -z link.txt
ln -s src/util s; for p in s/.. s/new link.txt; do p=$(readlink -f $p); echo "${p#"$(pwd -P)"}"; done
p=$(readlink -m x/y/../z); echo "${p#"$(pwd -P)"}"
readlink -e missing
readlink -f missing/x
ln -s loop loop; readlink -f loop
readlink a.txt
readlink -v missing
