(exit 3) & wait $!; echo $?; wait $!; echo $?; wait 99999; echo $?
x=1; { x=2; echo $x; } & wait; echo $x
for i in 1 2 3; do (sleep 0.0$i; echo $i > f$i) & done; wait; cat f?
sleep 0.3 & (exit 4) & wait -n; echo $?; wait -n; echo $?; wait -n; echo $?
sleep 5 & sleep 5 & jobs; jobs -p | wc -l; kill %1 $(jobs -p | tail -1); wait
true && echo a | cat & wait %1; cat & wait
echo in | { cat & wait; }
x=$( (sleep 0.5; touch late) > /dev/null 2>&1 & echo quick); ls late; echo $x; sleep 0.7
sleep 0.1 & disown; jobs; fg
coproc cat; echo hi >&${COPROC[1]}; read l <&${COPROC[0]}; echo $l; fd=${COPROC[1]}; exec {fd}>&-; wait
coproc P { read l; echo "<$l>"; read l; }; echo a >&${P[1]}; read -u ${P[0]}; echo $REPLY; echo >&${P[1]}; wait
cat <(exit 3); wait $!; echo $?
{ (while :; do echo x; done); echo survived > f; } | head -1; cat f
trap 'echo bye $?' EXIT; (echo sub); x=$(echo a); false
trap 'exit 5' EXIT; (trap 'echo inner' EXIT; exit 2); echo $?
f() { local t=local; trap 'echo $t' EXIT; exit 1; }; f
set -e; f() { local t=local; trap 'echo "[$t]"' EXIT; false; }; f
trap 'echo err $? $LINENO' ERR; false⏎f() { false; true; }; f; false || true; (exit 2); ! true; true | false
trap 'echo "> $BASH_COMMAND"' DEBUG; x=1; for i in a; do echo $i; done; [[ a ]]; trap - DEBUG
f() { trap 'echo left' RETURN; echo in; }; f; trap - RETURN; f
trap 'echo a' INT EXIT; trap '' HUP; trap; trap -p INT; echo "$(trap)"; trap - INT; trap 0; trap; trap x NOSUCH
trap 'echo got' USR1; kill -USR1 $$; (kill -USR1 $$; echo sub); echo after
trap 'echo got' TERM; (sleep 0.1; kill $$) & sleep 3 > /dev/null & wait $!; echo $?; kill $!
bash -c 'trap "echo cleaned" EXIT; touch up; sleep 1 > /dev/null; echo never' & until [ -e up ]; do sleep 0.01; done; kill $!; wait $!; echo $?
(sleep 5) & sleep 0.1; kill $!; wait $!; echo $?
trap '' PIPE; { sleep 0.1; echo a; echo $? > f; } | true; cat f
coproc cat; exec {COPROC[1]}>&-; wait $COPROC_PID; echo $? "[${COPROC[@]}] [$COPROC_PID]"
