//! The parsers that need no state.

use serde_json::{Value, json};
use toolcell::{
    HostPattern, InputSchema, Limits, Skill,
    config::{decode_text, describe_policy},
};
use toolcell_agent::{Part, RecordedAnswer, Wire};
use toolcell_sandbox::SpillRef;

/// A ref has one spelling, which is safe as a file's name, and is found wherever it is cited.
pub fn spill_refs(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let parsed = text.parse().ok().into_iter().chain(SpillRef::named(&text).ok());
    let all = Vec::from_iter(parsed.chain(SpillRef::cited_in(&text)));
    for spill in &all {
        let spelled = spill.to_string();
        let (id, extension) = spelled.split_once('/').unwrap().1.split_once('.').unwrap();
        assert_eq!(format!("{:032x}", u128::from_str_radix(id, 16).unwrap()), id);
        assert!(matches!(extension, "txt" | "json") && text.contains(id), "{spelled}");
        assert_eq!(&spelled.parse::<SpillRef>().unwrap(), spill);
        assert!(SpillRef::cited_in(&format!("{text}{spelled}")).any(|cited| cited == *spill));
    }
    !all.is_empty()
}

/// A skill's name can be a directory's, and its lines may end either way.
pub fn front_matter(input: &[u8]) -> bool {
    let fields = |bytes: &[u8]| {
        Skill::parse(bytes, "dir").ok().map(|skill| {
            let name = skill.name();
            assert!(!matches!(name, "" | "." | "..") && !name.contains(['/', '\0', '\n']));
            assert!(!skill.description().is_empty());
            (skill.front_matter().clone(), skill.instructions().to_owned())
        })
    };
    let found = fields(input);
    if let Some(text) = str::from_utf8(input).ok().filter(|text| !text.contains(['\r', '\0'])) {
        assert_eq!(fields(text.replace('\n', "\r\n").as_bytes()), found);
        Skill::check_text(text, "dir");
    }
    found.is_some()
}

/// A schema on the first line, and arguments after it. Mended arguments need no more mending,
/// and text that is wanted as text stays as it is.
pub fn arguments(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let (schema, given) = text.split_once('\n').unwrap_or_default();
    let Ok(schema) = serde_json::from_str::<Value>(schema) else { return false };
    let Some(mended) = checked_arguments(&schema, given) else { return false };
    let value = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    assert!(value(&mended).is_object());
    assert_eq!(checked_arguments(&schema, &mended).as_deref().map(value), Some(value(&mended)));

    let wants_text = json!({ "properties": { "text": { "type": "string" } } });
    let as_text = json!({ "text": given }).to_string();
    assert_eq!(checked_arguments(&wants_text, &as_text), Some(as_text));
    true
}

/// Returns the arguments as a tool with this schema would get them.
fn checked_arguments(schema: &Value, text: &str) -> Option<String> {
    InputSchema::new(schema).ok()?.check(text, &Limits::default()).ok()
}

/// What a policy allows climbs out of no directory, and has hosts that the config would take.
pub fn policies(input: &[u8]) -> bool {
    let Ok(allowed) = decode_text(input).and_then(|yaml| describe_policy(&yaml)) else {
        return false;
    };
    for rule in allowed {
        if let Some(host) = rule.strip_prefix("hosts=") {
            assert_eq!(host.parse::<HostPattern>().unwrap().to_string(), host);
        } else if let Some(path) =
            rule.strip_prefix("read fs://").or(rule.strip_prefix("write fs://"))
        {
            assert!(!path.split('/').any(|name| name == ".." || name.contains('*')), "{rule:?}");
        }
    }
    true
}

/// A provider's events, one a line, as either API's and as a recording. The text that was streamed
/// is the answer's.
pub fn streams(input: &[u8]) -> bool {
    let mut answers = Wire::answers(input).unwrap_or_default();
    for api in ["openai", "openai-responses", "anthropic"] {
        let line = |event| format!("{}\n", serde_json::json!({ "provider": api, "event": event }));
        let recording: String = String::from_utf8_lossy(input).lines().map(line).collect();
        answers.extend(Wire::answers(recording.as_bytes()).unwrap_or_default());
    }
    for RecordedAnswer { streamed, answer, .. } in &answers {
        let text = |part: &Part| if let Part::Text(text) = part { text.len() } else { 0 };
        assert_eq!(answer.parts.iter().map(text).sum::<usize>(), streamed.len(), "{answer:?}");
    }
    !answers.is_empty()
}
