which sed > /dev/null
basename "$(which grep)"
which nosuchcommand
which
PATH=.:$PATH which run.sh a.txt src
cp run.sh src; PATH=src::$PATH which -a run.sh
which ./run.sh; which ./a.txt
