# Everyday filters
jq . config.json
jq -c . config.json
jq -r .name config.json
jq '.items | length' config.json
jq -r '.items[].id' config.json
jq -c '.items[] | select(.ok)' config.json
jq -c '[.items[] | {id, n: (.tags | length)}]' config.json
jq -r 'keys[]' config.json
jq -r '.deps | to_entries[] | "\(.key)@\(.value)"' config.json
jq '.version = "2.0"' config.json > t && mv t config.json
jq -c 'del(.items) | .deps.c = "3"' config.json
jq --arg v x -c '.name = $v | {name}' config.json
jq -n --argjson n 3 '{n: ($n * 2)}'
jq -s 'add' numbers.txt
jq -r '.items[] | [.id, .ok] | @csv' config.json
jq -r '.items[] | [.id, .ok] | @tsv' config.json
jq -e .missing config.json
jq '.missing // "none"' config.json
jq -S -c .deps config.json
jq -R . a.txt | jq -sc .
jq -c '.items | group_by(.ok) | map(length)' config.json
jq -c '.items | sort_by(-.id) | map(.id)' config.json
jq '.name | test("^de")' config.json
jq -c '[paths(type == "boolean")]' config.json
echo '{' | jq .
jq -r 'select(.level == "error") | .message' events.jsonl
jq -c '{level, name: .user.name, slow: (.ms > 100)}' events.jsonl
jq -sc 'group_by(.level) | map({level: .[0].level, count: length, mean: (map(.ms) | add / length)})' events.jsonl
jq -nc 'reduce inputs as $e ({}; .[$e.level] += 1)' events.jsonl
jq -sr '(.[0] | keys_unsorted) as $k | $k, (.[] | [.[$k[]] | tostring]) | @csv' events.jsonl
jq -Rsc 'split("\n") | map(select(length > 0))' a.txt
jq -Rr 'fromjson? | .level' a.txt events.jsonl

# The command line
jq < config.json
jq --tab .deps config.json; jq --indent 1 .items config.json; jq --indent 0 .deps config.json; jq -M -S . config.json
jq -j '.name, 1' config.json; jq --raw-output0 .name config.json; jq -a .message events.jsonl; jq -ra .message events.jsonl
jq .name config.json -r --unbuffered
jq -f ids.jq config.json
jq -nc --arg a 1 --argjson b '{"c": 2}' '$a, $b, $ARGS' --args x y; jq -nc '$ARGS.positional' --jsonargs 1 '[2]'
jq -nc --slurpfile n numbers.txt --rawfile t a.txt '$n, $t'
X=5 jq -n '$ENV.X, env.X, env.MISSING'
jq -n -1; jq -n -- '-(2)'
jq -c '[., input]' numbers.txt
jq -c '[input_filename, input_line_number]' events.jsonl
jq -R . crlf.txt; jq -Rs . odd.txt empty; jq -s . empty; jq . empty
jq -e .name config.json; echo $?; jq -e 'empty' config.json; echo $?; jq -e . empty; echo $?
jq . missing config.json
jq '.[' config.json
jq 'nonsense(1), $x' config.json
jq -n --argjson a '{' .
jq --nonsense . config.json
jq '.user.name | ascii_upcase' events.jsonl
jq '.name[0]' config.json
jq -n '1, error("stop"), 2'
jq -n '1, halt, 2'; jq -n '"bye\n" | halt_error(3)' 2> err
jq -nc '1 | debug | debug("m") | stderr' 2> err
yes '{"a": 1}' | jq .a | head -1

# JSON
echo '1 [2]{"a":3}"x"null' | jq -c .
printf '\xef\xbb\xbf{"a":\r\n"\\ud83d\\ude00 \\u00e9\\/\\u0000\x7f \xff"}' | jq .
echo '{"a": 1, "b": 2, "a": 3} [[], {}, [[]]]' | jq .
for json in '[1,]' '{"a" 1}' "{'a': 1}" '"a' 'tru' '[1 2]' '"\x"' '1 }'; do jq . <<< "$json"; echo $?; done
echo '[1.0, 1.10, 1e3, 1E-7, 0.00001, -0, 100000000000000000001, 1.5e300, 12345678901234567890]' | jq -c '., map(. + 0), map(tostring), map(-.)'
echo '[9007199254740993, 9007199254740992]' | jq -c '.[0] == .[1], unique, map(select(. == 9007199254740993))'

# Arithmetic
jq -nc '[4 / 2, 10 / 3, 0.1 + 0.2, 1e15 * 10, 1e17 + 0, 1e-5 * 1, 3000000000 * 3, 1.5 * 2, 5 % -2, 5.9 % 2, pow(2; 64), nan, infinite]'
jq -nc '7384 | [. / 60 % 60, . * 2 % 7, 2 * (. % 7), . % 10 * 3, . % 100 % 7, "\(. / 60 % 60)"]'
jq -nc '[2.5, -2.5, 16] | map(floor), map(ceil), map(round), map(fabs | sqrt), map(abs), map(length), (1000 | log10)'
jq -n '1 / 0'
jq -nc '{a: {b: 1}} * {a: {c: 2}}, {a: 1} + {a: 2}, [1, 2, 1] - [1], null + 1, "ab" * 2, "a,b" / ","'
jq -nc '[(1, 2) + (10, 20)], ["\(1, 2)\(3, 4)"], [{a: (1, 2), b: (3, 4)}]'
jq -nc '[{}, [], "a", 1, true, false, null, {a: 2}, {a: 1, b: 0}] | sort, min, max, map(type)'

# Paths and updates
jq -nc '.a.b[2] = 1, (.a += 1), (.a //= 2), (.[1:] = [1]), setpath(["a", 0]; 1), getpath(["x", "y"]), .a[1:], del(.a.b)'
jq -c 'del(.name), del(.items[] | select(.ok)), del(.items[0, 1], .deps.b), del(.. | .tags?), delpaths([["deps"], ["items"]])' config.json
jq -c '(.items[] | select(.id == 2) | .ok) = true | .items[].tags += ["y"] | .deps |= with_entries(.value |= tonumber)' config.json
jq -nc '[1, 2, 3, 4] | (.[] |= select(. > 2)), (.[0] |= (5, 6)), (first(.[] | select(. > 1)) = 0), (.[1:3] |= reverse), del(.[:2]), .[1.7], .[-1], .[9], .[-2:]'
jq -c '[paths], [paths(scalars)], pick(.deps.a, .items[1].id), [tostream], fromstream(tostream) == ., [.. | numbers]' config.json
jq -c 'walk(if type == "object" then del(.tags) else . end), (.. |= if type == "number" then . + 1 end), (.deps | map_values(. + "!"))' config.json
jq -nc '[{name: "a", value: 1}, {key: "b"}] | from_entries'
jq '{(.): 2}' numbers.txt
jq -n 'null | .[]'
jq -nc '(1, null, {}, [], "a") | try (.a | .[0]) catch ., try keys catch ., try (. + 1) catch ., [.[]?]'

# Arrays and control
jq -nc '[3, 1, [2, [1]]] | flatten, flatten(1), (flatten | unique, add, any(. > 2), all(. > 2), index(1), indices(1), reverse, first, last, has(4), contains([3]), inside([1, 2, 3]))'
jq -c '.items | min_by(.id).id, max_by(.id).id, unique_by(.ok)[0].id, INDEX(.id), (.[].id | IN(2, 3)), ([] | add, min)' config.json
jq -nc '[range(0; 10; 3)], [limit(2; 1 | repeat(1))], [1 | while(. < 9; . * 2)], (1 | until(. > 9; . * 2)), ([[1, 2], [3]] | transpose, [combinations]), nth(1; 5, 6)'
jq -nc '[foreach (1, 2, 3) as $x (0; . + $x; [$x, .])], reduce (1, 2) as $x (0; empty), (label $out | 1, break $out, 2), ({a: [1, {b: 2}]} as {a: [$x, {$b}]} | $x + $b)'
jq -nc 'try error({a: 1}) catch .a, (try error("x") catch .), ([1, "a"] | map(tonumber? // 0)), (false // null // 3)'
jq -n 'def f: if . > 0 then . * (. - 1 | f) else 1 end; 20 | f'
jq -n 'def f: if . < 100000 then . + 1 | f end; 0 | f'
jq -n 'reduce range(30000) as $i ({}; .["k\($i)"] = $i | .all += [$i]) | length'

# Strings
jq -nc '" Héllo, World " | length, utf8bytelength, trim, ascii_downcase, .[1:3], split(", "), index("l"), ltrimstr(" "), rtrimstr("d "), startswith(" H"), (explode | implode), tojson'
jq -nr '[1, null, true, "a \"b\"\t'\''<é>"] | join("-"), @csv, @tsv, @sh, @html, @json, @text, (.[3] | @uri, @base64, (@base64 | @base64d), @sh "echo \(.)")'
jq -nr '"eyJhIjoxfQ" | @base64d | fromjson | .a'
jq -n '[[1]] | @csv'
jq -nc '"v1.20 é Build-7" | test("build"; "i"), [scan("\\d+")], [scan("(\\w)(\\d)")], capture("(?<major>\\d+)\\.(?<minor>\\d+)"), match("(x)?(é)"), [splits(" +")], split("[. ]"; null)'
jq -nc '"a-b_c" | sub("[-_]"; " "), gsub("[-_](?<c>.)"; .c | ascii_upcase), gsub(""; "."), gsub("^"; ">"), gsub("(?<=a)-|c$"; ""), sub("x"; "y"), [gsub("[ab]"; "1", "2")]'
jq -nc '"a\nb\n" | test("b$"), test("a$"), test("^b"), test("(?m)^b"), test("a.b"), test("a.b"; "p"), test("a \\n b"; "x"), test("[$]|\\$")'
jq -nc '"a[1]$ " | gsub("[][]"; ""), gsub("[[:digit:][]"; ""), gsub("[^]$]"; "")'
jq -n '"a" | test("(")'
jq -n '"+0100", "+01:00", "Z" | "2024-01-02T03:04:05" + . | strptime("%Y-%m-%dT%H:%M:%S%z") | mktime'
jq -n 'limit(-1; 1)'
jq -c '.time | fromdate | ., todate, gmtime, (gmtime | mktime), strftime("%a %e %b %Y, %H:%M")' events.jsonl
TZ=Asia/Tokyo jq -nc '("2024-02-29" | strptime("%Y-%m-%d") | ., mktime), (0 | localtime, strflocaltime("%H %Z")), now > 1e9'

jq -nc '.a = .b // 1'
jq -nc '.a = (.b // 1), .a |= . // 2 // 3, (.a += 1 // 2), (.x // .a = 4), ((.x // .a) = 5)'
jq -nc '.a = if .b // true then .c // 1 else 2 end // 3 | .d = first(.e // 4) | "\(.f // .)"'
jq -nc '[foreach (1, 2, 3) as $x (0; select($x != 2) | . + $x)]'
# known failure: jaq has no alternative patterns
jq -nc '[1] as {$a} ?// [$a] | $a'
# known failure: there is no --stream
jq -c --stream . config.json
# known failure: a constant key that is no string fails when the filter runs, not when it is compiled
jq -n '{(1 + 1): 2}'
# known failure: jq also drops what follows a UTF-8 sequence that the end of the line cuts short
jq -R . odd.txt
# known failure: jq loses the input after the first of several initial values
jq -nc '[1] | reduce .[] as $x (0, 1; . + $x)'
jq -n '.5'
jq -n '"\ud83d\ude00"'
jq -nc '[.5, 5., 1.e2, -.25, .5e1, "\(.5) .5", {a: [.5]}] # .5'
jq -n '"\\ud83d\ud83d\ude00\(1)\uD83D\uDE01"'
jq -n '"\ud83d"'
jq -nc '[foreach (1, 2) as $x (0; . + $x, . + 10 * $x; [$x, .])], [foreach ([1], [2]) as [$x] (0, 5; . + $x | abs)]'
jq -nc '[label $out | foreach range(9) as $x (0; (. + $x | abs), if $x == 2 then break $out else empty end)]'
jq -nc '[1, 2] | [foreach .[] as $x (0; foreach range($x) as $y (.; . + 1 | abs))], [limit(3; foreach 1 as $x (0; repeat(1)))]'
seq 3 | jq -nc 'foreach inputs as $x ([]; . + [$x] | select(length < 3); length)'
# known failure: colours are refused
jq -nC 1
