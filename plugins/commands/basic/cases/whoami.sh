[ "$(whoami)" = "$(id -un)" ]
whoami extra
whoami -x
