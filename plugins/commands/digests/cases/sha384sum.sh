sha384sum a.txt empty
sha384sum a.txt | sha384sum -c
sha384sum missing
