//! Random scripts, made from a small grammar.

use fastrand::Rng;

/// In a rule, `«name»` stands for one of the choices of another rule. The first choice of each rule
/// leads to no recursion, and is taken once a script is nested deeply.
const GRAMMAR: [(&str, &[&str]); 11] = [
    (
        "command",
        &[
            "p «word» «word»",
            "p «word»«word» «word»",
            "p «word» «word»«word»",
            "«name»=«word»",
            "«name»+=«word»",
            "a=(«word» «word»)",
            "a+=(«word»)",
            "a[«digit»]=«word»",
            "unset «name»",
            "set -- «word» «word»",
            "shift",
            "IFS=«separators»",
            "echo $((«sum»))",
            "((«sum»))",
            "[[ «word» == «pattern» ]]",
            "[ \"«expansion»\" = \"«expansion»\" ]",
            "false",
            "echo $?",
            "«command» && «command»",
            "«command» || «command»",
            "{ ! «command»; }",
            "{ «command»; «command»; }",
            "( «command»; «command» )",
            "{ «command»; } | cat",
            "if «command»; then «command»; else «command»; fi",
            "for y in «word» «word»; do «command»; done",
            "case «word» in «pattern») «command»;; «pattern»|«pattern») «command»;& *) echo other;; esac",
            "{ f() { local x=«word»; «command»; }; f «word»; }",
            "read x y <<< «word»",
            "declare -p x a",
            "{ { «command»; } >&3; } 3>&1",
            "{ [[ «word» =~ «regex» ]]; p \"${BASH_REMATCH[0]}\"; }",
        ],
    ),
    (
        "word",
        &[
            "«text»",
            "«text»",
            "«expansion»",
            "«expansion»",
            "\"«expansion»\"",
            "\"«expansion»\"",
            "\"a «expansion»«expansion»\"",
            "«text»«expansion»",
        ],
    ),
    (
        "text",
        &[
            "a", "b", "ab", "''", "'a b'", "' '", "\\:", "a:b", "é", "'*'", "?.txt", "{a,b}",
            "$'\\t'",
        ],
    ),
    (
        "expansion",
        &[
            "${«name»}",
            "${«parameter»}",
            "${«parameter»}",
            "${#«parameter»}",
            "${«parameter»:-«word»}",
            "${«parameter»+«word»}",
            "${«name»:=«word»}",
            "${«parameter»#«pattern»}",
            "${«parameter»##«pattern»}",
            "${«parameter»%«pattern»}",
            "${«parameter»%%«pattern»}",
            "${«parameter»/«pattern»/«text»}",
            "${«parameter»//«pattern»/«text»}",
            "${«parameter»:1:«digit»}",
            "${«parameter»: -1}",
            "${«parameter»^^}",
            "${«parameter»@Q}",
            "$( «command» )",
            "$((«sum»))",
        ],
    ),
    ("digit", &["0", "1", "2", "3"]),
    ("name", &["x", "y", "u"]),
    ("parameter", &["x", "y", "u", "1", "@", "*", "a[@]", "a[*]", "a[1]"]),
    (
        "pattern",
        &["a", "*", "?", "a*", "*b", "[a-b]", "[!a]*", "' '", "\"$y\"", "*:", "«pattern»«pattern»"],
    ),
    (
        "sum",
        &[
            "«digit»",
            "n",
            "n++",
            "(n += «sum»)",
            "- «sum»",
            "! «sum»",
            "(«sum»)",
            "«sum» + «sum»",
            "«sum» * «sum»",
            "«sum» - «sum»",
            "«sum» % 3",
            "«sum» < «sum»",
            "«sum» && «sum»",
            "«sum» | «sum»",
            "(«sum» ? «sum» : «sum»)",
        ],
    ),
    (
        "regex",
        &[
            "a",
            ".",
            "[^a]+",
            "b*",
            "^a",
            "«regex»«regex»",
            "(«regex»|«regex»)",
            "(«regex»)?",
            "(«regex»){1,2}",
        ],
    ),
    // With an empty IFS, bash 5.2 lets its own escape bytes slip into some expansions of arrays.
    ("separators", &["' '", ":", "' :'", "b"]),
];

const START: &str =
    "p() { printf '[%s]' \"$@\"; echo $#; }; x=' a b:c '; y=ab; a=(b 'a b' ''); set -- a ' b' ''";
const MAX_DEPTH: u32 = 6;

pub(crate) fn script(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let commands: Vec<_> = (0..6).map(|_| expand("«command»", 0, &mut rng)).collect();
    format!("{START}\n{}", commands.join("\n"))
}

fn expand(rule: &str, depth: u32, rng: &mut Rng) -> String {
    let Some((before, rest)) = rule.split_once('«') else { return rule.to_owned() };
    let (name, after) = rest.split_once('»').unwrap();
    let (_, choices) = GRAMMAR.iter().find(|(own, _)| *own == name).unwrap();
    let choice = choices[if depth < MAX_DEPTH { rng.usize(..choices.len()) } else { 0 }];
    format!("{before}{}{}", expand(choice, depth + 1, rng), expand(after, depth, rng))
}
