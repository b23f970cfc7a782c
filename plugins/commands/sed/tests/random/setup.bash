# Each script writes its own input. GNU sed creates the file of `w` even if the script has an error.
: > out
