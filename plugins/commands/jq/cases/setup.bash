printf '%s' '{"name":"demo","version":"1.0","deps":{"b":"2","a":"1"},"items":[{"id":1,"ok":true,"tags":["x"]},{"id":2,"ok":false,"tags":[]}]}' > config.json
cat > events.jsonl <<'END'
{"time":"2026-01-02T10:00:01Z","level":"info","user":{"name":"ann"},"ms":12.50}
{"time":"2026-01-02T10:00:05Z","level":"error","user":null,"ms":120,"message":"failed: \"x\"\n\tat é"}
{"time":"2026-01-02T10:01:00Z","level":"info","user":{"name":"bob"},"ms":3}
END
printf 'one\ntwo\nthree\nfour\n' > a.txt
printf '10\n9\n-1\n100\n2.5\n' > numbers.txt
printf 'caf\xe9\r\nend' > odd.txt
: > empty
printf '# The ids.\ndef ids: [.items[].id];\nids | add\n' > ids.jq
printf 'caf\xe9 au lait\r\nend' > crlf.txt
