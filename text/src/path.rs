//! Paths that mean something else to a shell, a browser or Windows.

/// Refuses a path that starts with `~`, a variable, a URL's scheme or a drive. Taken literally, it
/// would name a directory such as `~` in the workspace. It is accepted if `exists` says that the
/// workspace has that name already.
pub fn check_path(path: &str, exists: impl FnOnce(&str) -> bool) -> Result<(), String> {
    let first = path.split(['/', '\\']).next().unwrap_or_default();
    let is_directory = first.len() < path.len();
    let why = if first == "~" || is_directory && first.starts_with('~') {
        "your home directory is outside the sandbox"
    } else if is_directory && is_variable(first) {
        "variables are not expanded in a path"
    } else if is_directory && first.strip_suffix(':').is_some_and(is_scheme_or_drive) {
        "a URL or a drive is not a path in the sandbox"
    } else {
        return Ok(());
    };
    if exists(first) {
        return Ok(());
    }
    Err(format!(
        "`{path:.200}` starts with `{first:.100}`, and {why}. Give a path relative to the \
         workspace, or one in /tmp. If you do mean a name `{first:.100}`, put `./` before it."
    ))
}

/// `$HOME`, `${HOME}` or `%USERPROFILE%`. Web frameworks have directories such as `$id`.
fn is_variable(name: &str) -> bool {
    let is_capital = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    match name.as_bytes() {
        [b'$', b'{', .., b'}'] | [b'%', _, .., b'%'] => true,
        [b'$', _, ..] => name[1..].chars().all(is_capital),
        _ => false,
    }
}

fn is_scheme_or_drive(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic())
}
