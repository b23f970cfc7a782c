unxz made/app.log.xz
unxz -k made/src.txz
unxz -c made/app.log.xz; unxz < made/app.log.xz
cp a.txt a.xz; unxz a.xz
