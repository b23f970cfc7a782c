dirname a/b/c a/b/ a / '' /a a//b a/. ../x
dirname -z a/b
dirname $'caf\xe9/a'
dirname
