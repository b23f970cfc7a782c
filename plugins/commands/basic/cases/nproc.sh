[ "$(nproc)" -ge 1 ] && [ "$(nproc --all)" -ge "$(nproc)" ]
nproc --ignore=100000
nproc --ignore=x
