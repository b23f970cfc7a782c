file ./*
file -i ./*.txt data.bin empty dir link
file code/{sh,bash,env-bash,python,node,perl,ruby,zsh,other,env-other}
file code/*.{py,c,h,cpp,php,md,diff,pem}
file code/*.{json,csv,xml,svg,html}
file --mime-type code/{sh,python,node,perl,ruby,other,def.py} code/*.{c,cpp,php,diff,json,csv,xml,svg,html}
# known failure: of the real program's many guesses at a language, only a few are made
file code/main.rs
file binary/*.{gz,bz2,xz,zst,7z,tar,zip}
file binary/{image.*,office.*,*.wav,*.mp4,*.pdf,*.wasm,*.o}
file -i binary/*
file -b binary/data.db | cut -d , -f 1,2
# known failure: the counters in an SQLite header are left out
file binary/data.db
file -b plain.txt; file -bi utf8.txt; file -b --mime-encoding latin1.txt data.bin
file -L link; file -h link; file -N link plain.txt
file - < crlf.txt; printf 'caf\xc3\xa9' | file -b -
file missing plain.txt
file -E missing
file
file --nonsense plain.txt
# known failure: the real program takes an attribute of Rust for the name of an interpreter
echo '#![allow(unused)]' > lib.rs; file lib.rs
cp plain.txt $'d\xe9'; file $'d\xe9'
