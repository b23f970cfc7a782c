//! Finding and reading SKILL.md: leniently to load it, and strictly to check it.

use super::*;

/// Front matter after `name: tidy`, the description that it has, and the warning that it gets.
const FORMS: [(&str, &str, &str); 23] = [
    ("description: Clean tables: trim and sort", "Clean tables: trim and sort", "not valid YAML"),
    (
        "description: Use when: asked\n  to, or not\nlicense: MIT",
        "Use when: asked to, or not",
        "not valid YAML",
    ),
    ("description: [WIP] tables", "[WIP] tables", "not valid YAML"),
    ("description: \"a \\\"b\\\"\\u00e9\"", "a \"b\"é", ""),
    ("description: 'it''s' # a comment", "it's", ""),
    ("description: >-\n  folded\n  text", "folded text", ""),
    ("description: |\n  two\n  lines", "two\nlines", ""),
    ("description:\n  plain on\n  two lines", "plain on two lines", ""),
    (
        "description: Fixes issue #12 in C#",
        "Fixes issue #12 in C#",
        "ends its `description` at ` #`",
    ),
    ("description: Counts\n  the # of rows\nlicense: MIT", "Counts the # of rows", "in quotes"),
    ("description: d\n  # a comment\nlicense: MIT # another", "d", ""),
    ("description: 1.10", "1.10", ""),
    ("description: yes", "yes", ""),
    ("description: !!str tagged", "tagged", ""),
    ("license: &a shared\ndescription: *a", "shared", ""),
    ("description: a --- b", "a --- b", ""),
    ("description: d\nallowed-tools: [Read, Bash]", "d", ""),
    ("description: d\nmetadata:\n  version: 1\n  tags:\n    - a", "d", ""),
    ("description: d\nversion: 2\nmetadata: text", "d", ""),
    ("description: d\ncompatibility:\n  - a", "d", ""),
    ("description: d\nargument-hint: [a] [b]", "d", "`argument-hint` is not valid YAML"),
    ("description: first\ndescription: d", "d", ""),
    ("description: d\nmetadata:\n  a: 1\n  a: 2", "d", "`metadata` is not valid YAML"),
];

#[test]
fn every_form_of_front_matter_loads() {
    let long = "x".repeat(1025);
    for (front, description, warning) in
        FORMS.into_iter().chain([(&*format!("description: {long}"), &*long, "1025 characters")])
    {
        let skills = World::new()
            .skill_file("tidy/SKILL.md", skill("tidy", front))
            .with_skills("")
            .host
            .skills();
        assert_eq!(
            skills.get("tidy").map(|skill| (skill.description(), skill.instructions())).ok(),
            Some((description, "Body\n")),
            "{front}"
        );
        let warnings = skills.warnings().concat();
        assert!(
            warnings.contains(warning) && warnings.is_empty() == warning.is_empty(),
            "{front}: {warnings}"
        );
    }
}

#[test]
fn an_ordinary_file_loads_as_the_clean_one_does() {
    let utf16 =
        Vec::from_iter(format!("\u{FEFF}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes));
    let texts = [
        CLEAN.replace('\n', "\r\n"),
        format!("\u{FEFF}{CLEAN}"),
        format!("\n{}", CLEAN.replace("---", "--- ")),
    ];
    let bare = ("---\nname: tidy\ndescription: Clean tables\n---".into(), "");
    for (bytes, body) in texts
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16])
        .map(|bytes| (bytes, "# Tidy\n"))
        .chain([bare])
    {
        let cell = World::new().skill_file("tidy/SKILL.md", bytes).with_skills("");
        let skills = cell.host.skills();
        let loaded = skills.get("tidy").unwrap();
        assert_eq!(
            (loaded.description(), loaded.instructions(), skills.warnings()),
            ("Clean tables", body, &[][..])
        );
        assert_eq!(cell.ok("read_skill", json!({ "skill_name": "tidy" })), body);
    }
}

#[test]
fn a_file_that_does_not_decode_is_left_out_with_its_line() {
    let latin1 = b"---\nname: tidy\ndescription: caf\xe9\n---\n";
    let skills = World::new().skill_file("tidy/SKILL.md", latin1).with_skills("").host.skills();
    assert_eq!(skills.iter().len(), 0);
    assert_has!(skills.warnings().concat(), "left out: line 3 is not UTF-8; save it as UTF-8");
}

#[test]
fn skills_are_found_wherever_they_lie_and_a_broken_one_hides_no_other() {
    let fine = |name| skill(name, "description: d");
    let world = World::new()
        .skill_file("lower/skill.md", fine("lower"))
        .skill_file(".dot/hidden/SKILL.md", fine("hidden"))
        .skill_file("a/b/deep/SKILL.md", fine("deep"))
        .skill_file("../elsewhere/SKILL.md", fine("linked"))
        .skill_file("other/SKILL.md", fine("listed"))
        .skill_file("twin/SKILL.md", fine("lower"))
        .skill_file("escape/SKILL.md", fine("../../tmp"))
        .skill_file("empty/SKILL.md", "")
        .skill_file("open/SKILL.md", "---\nname: open\n")
        .skill_file("vague/SKILL.md", skill("vague", ""))
        .skill_file("huge/SKILL.md", fine("huge") + &"x".repeat(1 << 20))
        .link("../skills/linked", "../elsewhere")
        .link("../skills/dangling", "nowhere")
        .link("../skills/a/loop", "..");
    let ran = world.cli(&["skill", "list", "--skills", "../skills"]);
    let names = Vec::from_iter(ran.stdout.lines().map(|line| line.split(' ').next().unwrap()));
    assert_eq!(names, ["escape", "linked", "lower", "listed", "hidden", "deep"]);
    assert_has!(
        ran.stderr,
        "dangling: it is a link that leads nowhere",
        "differs from its directory's, `other`",
        "has the name `lower` too"
    );
    assert_has!(
        ran.stderr,
        "does not start with `---`",
        "no closing `---`",
        "no `description`",
        "over 1 MiB",
        "so it is named `escape`"
    );
    assert_eq!(ran.stderr.lines().count(), 8, "{}", ran.stderr);
    assert_has!(world.cli(&["skill", "list", "--skills", "missing"]).fails(2), "not a directory");
    assert_has!(world.cli(&["skill", "list", "--skills", "."]).stderr, "holds no skill");
}

#[test]
fn check_agrees_with_the_reference_validator() {
    let described = |name: &str| (name.to_owned(), skill(name, "description: d"));
    let mut cases =
        Vec::from_iter(FORMS.map(|(front, ..)| ("tidy".to_owned(), skill("tidy", front))));
    cases.extend(
        [
            "a-1",
            "007",
            "naïve",
            "日本語",
            "Upper",
            "a--b",
            "-a",
            "a_b",
            "a b",
            &"n".repeat(64),
            &"n".repeat(65),
        ]
        .map(described),
    );
    let limit = |key, length| {
        skill(
            "tidy",
            &format!(
                "{}{key}: {}",
                if key == "description" { "" } else { "description: d\n" },
                "é".repeat(length)
            ),
        )
    };
    let texts = [
        CLEAN.into(),
        CLEAN.replace('\n', "\r\n"),
        format!("\u{FEFF}{CLEAN}"),
        format!("\n{CLEAN}"),
        skill("other", "description: d"),
        skill("tidy", ""),
        skill("tidy", "description:"),
        "---\ndescription: d\n---".into(),
        "---\nname: tidy\n".into(),
        "---\n- a\n---".into(),
        String::new(),
        limit("description", 1024),
        limit("description", 1025),
        limit("compatibility", 500),
        limit("compatibility", 501),
    ];
    cases.extend(texts.map(|text| ("tidy".to_owned(), text)));
    let (world, mut valid) = (World::new(), 0);
    for (index, (name, text)) in cases.iter().enumerate() {
        let dir = format!("{index}/{name}");
        world.write(&format!("{dir}/SKILL.md"), text);
        let reference = Ran::of(
            world
                .program(target_dir().join("clients/python/bin/agentskills"))
                .args(["validate", &dir]),
            b"",
        );
        let ours = world.cli(&["skill", "check", &dir]);
        assert_eq!(ours.code, reference.code, "{text:.200}\n{ours:?}\n{reference:?}");
        valid += usize::from(ours.code == 0);
    }
    assert!(valid > 10 && cases.len() - valid > 10);
}

#[test]
fn a_skill_may_lie_six_levels_down_and_have_1_mib() {
    let world = World::new();
    for (dir, name, size) in [
        ("1/2/3/4/5/", "deep", 99),
        ("1/2/3/4/5/6/", "deeper", 99),
        ("", "large", 1 << 20),
        ("", "larger", (1 << 20) + 1),
    ] {
        let head = format!("---\nname: {name}\ndescription: d\n---\n");
        let body = "x".repeat(size - head.len());
        world.write(&format!("skills/{dir}{name}/SKILL.md"), head + &body);
    }
    for skills in ["skills", "sandbox:skills"] {
        let ran = world.cli(&["skill", "list", "--skills", skills, "--mount", "."]);
        let names = Vec::from_iter(ran.stdout.lines().map(|line| line.split(' ').next().unwrap()));
        assert_eq!(names, ["large", "deep"], "{ran:?}");
        assert_has!(ran.stderr, "over 6 levels down", "over 1 MiB");
    }
}
