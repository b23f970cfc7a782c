uname; uname -s; uname -o; uname -os
[ "$(uname -a)" = "$(uname -snrvmo)" ]
uname -x
uname extra
