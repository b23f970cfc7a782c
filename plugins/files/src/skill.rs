//! `read_skill`. The host lists it only when there are skills, and adds them to its description.

use toolcell_sdk::{
    Output, Result,
    fs::{self, FileType},
    tool,
};

use crate::text::Encoding;

/// The most files that are named.
const FILES: usize = 100;

/// Get a skill's instructions, and the list of its files. When a task matches one of the skills
/// listed, call this first and follow what it says.
#[tool(read_only, files = "read")]
fn read_skill(
    /// One of the names below.
    skill_name: String,
) -> Result<Output> {
    let names = Vec::from_iter(
        fs::readdir("/skills").unwrap_or_default().into_iter().map(|entry| entry.name),
    );
    if !names.contains(&skill_name) {
        // A refusal explains itself.
        fs::stat("/tmp")?;
        return Err(format!(
            "there is no skill named `{skill_name:.100}`; the skills are: {}",
            names.join(", ")
        )
        .into());
    }
    let dir = format!("/skills/{skill_name}");
    let mut files = files(&dir)?;
    let own = files.iter().position(|file| file.eq_ignore_ascii_case("SKILL.md"));
    let bytes =
        fs::read(&format!("{dir}/{}", own.map_or("SKILL.md".into(), |own| files.remove(own))))?;
    let (encoding, mark) = Encoding::detect(&bytes).unwrap_or((Encoding::Utf8, 0));
    let text = encoding.decode(&bytes[mark..]).replace("\r\n", "\n").replace('\r', "\n");
    let mut lines = text.trim_start().split_inclusive('\n').skip(1);
    lines.find(|line| matches!(line.trim_end(), "---" | "..."));

    let more = if files.len() > FILES { "\n… and more, which `tree` shows" } else { "" };
    files.truncate(FILES);
    let note = match files.as_slice() {
        [] => "The skill has no other files.".into(),
        _ => format!(
            "Paths in the skill are relative to {dir}, which is read-only. Read its files with read_file, and run its scripts with bash:\n{}{more}",
            Vec::from_iter(files.iter().map(|file| format!("{dir}/{}", file.escape_debug())))
                .join("\n")
        ),
    };
    Ok(Output::new().text(String::from_iter(lines).trim_start_matches('\n')).note(note))
}

/// The nearest first, and a few more than are named. Names that start with a dot are passed over.
fn files(top: &str) -> Result<Vec<String>> {
    let (mut pending, mut files) = (std::collections::VecDeque::from([String::new()]), Vec::new());
    while let Some(dir) = pending.pop_front().filter(|_| files.len() <= FILES + 1) {
        for entry in fs::readdir(&format!("{top}/{dir}"))? {
            match entry.file_type {
                _ if entry.name.starts_with('.') => {}
                FileType::Directory => pending.push_back(format!("{dir}{}/", entry.name)),
                _ => files.push(format!("{dir}{}", entry.name)),
            }
        }
    }
    Ok(files)
}
