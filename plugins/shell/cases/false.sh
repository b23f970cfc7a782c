false; echo $?
false a
env false; echo $?
