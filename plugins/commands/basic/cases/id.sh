[ "$(id)" = "uid=$(id -u)($(id -un)) gid=$(id -g)($(id -gn)) groups=$(id -G)($(id -Gn))" ] || id -G | grep -q ' '
[ "$(id -u "$(whoami)")" -eq "$(id -ru)" ]
id -n
id nobody-of-that-name
