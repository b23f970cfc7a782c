//! `read_skill`. The host lists it only when there are skills, and adds them to its description.

use toolcell_sdk::{
    Output, Result,
    fs::{self, FileType},
    tool,
};

use crate::paths::FileList;

/// The host puts here the name of each skill that has `disable-model-invocation`.
const USER_ONLY: &str = "/skills/.user-only";

/// The most files that are named.
const FILES: usize = 100;

/// Get a skill's instructions, and the list of its files. When a task matches one of the skills
/// listed, call this first and follow what it says.
#[tool(read_only, files = "read")]
fn read_skill(
    /// One of the names below.
    skill_name: String,
) -> Result<Output> {
    let entries = fs::readdir("/skills").unwrap_or_default().into_iter();
    let (user_only, names): (Vec<_>, Vec<_>) = entries
        .map(|entry| entry.name)
        .partition(|name| fs::exists(&format!("{USER_ONLY}/{name}")) == Ok(true));
    if user_only.contains(&skill_name) {
        return Err(format!(
            "the skill `{skill_name}` has `disable-model-invocation`, so only the user can start it"
        )
        .into());
    }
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
    let (mut files, unreadable) = files(&dir)?;
    let own = files.iter().position(|file| file.eq_ignore_ascii_case("SKILL.md"));
    let bytes =
        fs::read(&format!("{dir}/{}", own.map_or("SKILL.md".into(), |own| files.remove(own))))?;
    let text = toolcell_text::decode(&bytes).map_err(|error| format!("its SKILL.md: {error}"))?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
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
    let output = Output::new().text(String::from_iter(lines).trim_start_matches('\n')).note(note);
    if unreadable.count == 0 {
        return Ok(output);
    }
    Ok(output.note(format!("These links lead out of the skill, and can't be read: {unreadable}.")))
}

/// The nearest first, and a few more than are named. Names that start with a dot are passed over.
/// The links that lead to nothing in the sandbox are returned apart.
fn files(top: &str) -> Result<(Vec<String>, FileList)> {
    let mut unreadable = FileList::default();
    let (mut pending, mut files) = (std::collections::VecDeque::from([String::new()]), Vec::new());
    while let Some(dir) = pending.pop_front().filter(|_| files.len() <= FILES + 1) {
        for entry in fs::readdir(&format!("{top}/{dir}"))? {
            let path = format!("{top}/{dir}{}", entry.name);
            match entry.file_type {
                _ if entry.name.starts_with('.') => {}
                FileType::Directory => pending.push_back(format!("{dir}{}/", entry.name)),
                FileType::Symlink if !fs::exists(&path)? => unreadable.add(&path),
                _ => files.push(format!("{dir}{}", entry.name)),
            }
        }
    }
    Ok((files, unreadable))
}
