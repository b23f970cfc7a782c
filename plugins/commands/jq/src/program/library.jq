# The builtins that are written in jq. Each starts a line, and uses only those before it.

def error(message): message | error;
def halt: halt(0);
def halt_error($code): (if type == "string" then . else "\(.)\n" end | stderr | empty), halt($code);
def halt_error: halt_error(5);
def debug: ("\(["DEBUG:", .])\n" | stderr | empty), .;
def debug(messages): (messages | debug | empty), .;
def input: first(inputs, error("break"));
def env: $ENV;

# Selecting
def select(condition): if condition then . else empty end;
def values: select(. != null);
def nulls: select(. == null);
def booleans: select(type == "boolean");
def numbers: select(type == "number");
def strings: select(type == "string");
def arrays: select(type == "array");
def objects: select(type == "object");
def iterables: select(. >= []);
def scalars: select(. < []);

# Numbers
def abs: if . < 0 then -. end;
def isinfinite: . == infinite or . == -infinite;
def isfinite: type == "number" and (isinfinite | not);
def finites: select(isfinite);
def normals: select(isnormal);

# Generators
def range($from; $to): range($from; $to; 1);
def range($to): range(0; $to; 1);
def recurse(next): def visit: ., (next | visit); visit;
def recurse(next; condition): recurse(next | select(condition));
def recurse: ..;
def repeat(f): def again: f, again; again;
def while(condition; next): def step: select(condition) | ., (next | step); step;
def until(condition; next): def step: if condition then . else next | step end; step;
def isempty(f): first((f | false), true);
def any(f; condition): isempty(f | select(condition)) | not;
def any(condition): any(.[]; condition);
def any: any(.);
def all(f; condition): isempty(f | select(condition | not));
def all(condition): all(.[]; condition);
def all: all(.);
def limit($n; f): if $n < 0 then error("limit doesn't support negative count") else _limit($n; f) end;
def nth($n; f): if $n < 0 then error("nth doesn't support negative indices") else first(skip($n; f)) end;
def IN(candidates): . as $wanted | any(candidates; . == $wanted);
def IN(f; candidates): any(f; IN(candidates));

# Arrays and objects
def first: .[0];
def last: .[-1];
def nth($n): .[$n];
def map(f): [.[] | f];
def map_values(f): .[] |= f;
def add(f): [f] | add;
def reverse: [.[range(length - 1; -1; -1)]];
def keys: keys_unsorted | sort;
def in(container): . as $key | container | has($key);
def inside(container): . as $part | container | contains($part);
def index($wanted): indices($wanted)[0];
def rindex($wanted): indices($wanted)[-1];
def min_by(f): [min_by_or_empty(f)][0];
def max_by(f): [max_by_or_empty(f)][0];
def min: min_by(.);
def max: max_by(.);
def unique_by(f): group_by(f) | map(.[0]);
def unique: unique_by(.);
def flatten($depth):
  def items($depth): .[] | if type == "array" and $depth != 0 then items($depth - 1) end;
  if $depth < 0 then error("flatten depth must not be negative") else [items($depth)] end;
def flatten: flatten(infinite);
def transpose: [range(map(length) | max // 0) as $column | map(.[$column])];
def combinations: if length == 0 then [] else .[0][] as $head | [$head] + (.[1:] | combinations) end;
def combinations($n): [range($n) as $_ | .] | combinations;
def bsearch($wanted): (map(select(. < $wanted)) | length) as $at
  | if $at < length and .[$at] == $wanted then $at else -1 - $at end;
def to_entries: [keys_unsorted[] as $key | {$key, value: .[$key]}];
def from_entries: map({(.key // .Key // .name // .Name): if has("value") then .value else .Value end}) | add // {};
def with_entries(f): to_entries | map(f) | from_entries;
def walk(f): def visit: if type == "array" then map(visit) elif type == "object" then map_values(visit) end | f; visit;
def INDEX(rows; key): [rows | {(key | tostring): .}] | add // {};
def INDEX(key): INDEX(.[]; key);
def JOIN($index; rows; key): rows | [., $index[key]];
def JOIN($index; rows; key; f): JOIN($index; rows; key) | f;
def JOIN($index; key): [JOIN($index; .[]; key)];

# Paths
def paths: path(.[]? | ..);
def paths(condition): path(.[]? | .. | select(condition));
def getpath($path):
  def descend($depth): if $depth < ($path | length) then .[$path[$depth]] | descend($depth + 1) end;
  if $path | type == "array" then descend(0) else error("Path must be specified as an array") end;
def del(f): delpaths([path(f)]);
def pick(f): reduce path_value(f) as [$path, $value] (null; setpath($path; $value));
def tostream:
  def events($path):
    if . < [] or length == 0 then [$path, .]
    else keys_unsorted as $keys | ($keys[] as $key | .[$key] | events($path + [$key])), [$path + $keys[-1:]]
    end;
  events([]);
def fromstream(events):
  foreach events as $event ([null, false];
    (if .[1] then null else .[0] end) as $value
    | ($event[0] | length) as $depth
    | if $event | length == 2 then [($value | setpath($event[0]; $event[1])), $depth == 0] else [$value, $depth == 1] end;
    select(.[1])[0]);
def truncate_stream(events): . as $depth | null | events | select(.[0] | length > $depth) | .[0] |= .[$depth:];

# Strings
def toboolean: if IN(true, "true") then true elif IN(false, "false") then false else error("\(type) (\(tojson)) cannot be parsed as a boolean") end;
def ltrimstr($prefix): if startswith($prefix) then .[$prefix | length:] end;
def rtrimstr($suffix): if endswith($suffix) then .[:length - ($suffix | length)] end;
def trimstr($ends): ltrimstr($ends) | rtrimstr($ends);
def split($separator):
  if type == "string" and ($separator | type) == "string" then . / $separator
  else error("split input and separator must be strings")
  end;
def @text: tostring;
def @json: tojson;

# Regular expressions
def _pattern: if type == "array" then . else [.] end;
def _named_groups: [.captures[] | select(.name) | {(.name): .string}] | add // {};
def test($regex): ($regex | _pattern) as [$regex, $flags] | test($regex; $flags);
def match($regex; $flags): _search($regex; $flags).matches[];
def match($regex): ($regex | _pattern) as [$regex, $flags] | match($regex; $flags);
def capture($regex; $flags): match($regex; $flags) | _named_groups;
def capture($regex): match($regex) | _named_groups;
def scan($regex; $flags): match($regex; "g" + $flags) | if .captures == [] then .string else [.captures[].string] end;
def scan($regex): scan($regex; null);
def split($regex; $flags): _search($regex; "g" + $flags).gaps;
def splits($regex; $flags): split($regex; $flags)[];
def splits($regex): splits($regex; null);
# Result N has the Nth value of the replacement in the place of each match.
def sub($regex; replacement; $flags):
  _search($regex; $flags) as {$matches, $gaps}
  | (($matches | map([_named_groups | replacement]) | transpose[]) as $new
    | [range($gaps | length) | $gaps[.], $new[.]] | add) // .;
def sub($regex; replacement): sub($regex; replacement; null);
def gsub($regex; replacement; $flags): sub($regex; replacement; "g" + $flags);
def gsub($regex; replacement): sub($regex; replacement; "g");

# Dates
def todateiso8601: strftime("%Y-%m-%dT%H:%M:%SZ");
def fromdateiso8601: strptime("%Y-%m-%dT%H:%M:%SZ") | mktime;
def todate: todateiso8601;
def fromdate: fromdateiso8601;
