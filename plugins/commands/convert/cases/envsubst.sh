A=1 B='$A two' _a=u envsubst < template
A=1 B=2 envsubst '${B},$UNSET' < template
A=1 envsubst '' < template
envsubst -v '$B ${A} $B $1'
envsubst -v
envsubst a b
