true; echo $?
true --nosuch a
env true; echo $?
