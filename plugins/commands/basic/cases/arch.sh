[ "$(arch)" = "$(uname -m)" ]
arch extra
arch -x
