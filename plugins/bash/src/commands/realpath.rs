//! `realpath`.

use lexopt::prelude::*;

use super::io::{Io, Outcome};

pub(super) async fn run(io: Io<'_>) -> Outcome {
    let (mut options, mut names, mut base) = (io.options(), Vec::new(), None);
    let (mut must_exist, mut may_lack_parent, mut follow, mut quiet) = (false, false, true, false);
    while let Some(option) = options.next()? {
        match option {
            Short('e') | Long("canonicalize-existing") => must_exist = true,
            Short('m') | Long("canonicalize-missing") => may_lack_parent = true,
            Short('s') | Long("strip" | "no-symlinks") => follow = false,
            Short('q') | Long("quiet") => quiet = true,
            Short('P') | Long("physical") => follow = true,
            Long("relative-to") => base = Some(options.value()?.string()?),
            Value(name) => names.push(name.string()?),
            other => return Err(other.unexpected().into()),
        }
    }
    if names.is_empty() {
        return Err("missing operand".into());
    }
    let resolve =
        |name: &str| if follow { io.real(name) } else { io.path(name).to_string_lossy().into() };
    let mut code = 0;
    for name in names {
        let path = resolve(&name);
        let needed = if must_exist {
            path.clone()
        } else if may_lack_parent {
            "/".into()
        } else {
            format!("{path}/..")
        };
        if !name.is_empty() && io.stat(&needed, true).await.is_ok() {
            io.print(
                base.as_ref().map_or(path.clone(), |base| relative(&resolve(base), &path)) + "\n",
            )
            .await?;
            continue;
        }
        code = 1;
        if !quiet {
            io.warn(format!("{name}: No such file or directory")).await?;
        }
    }
    Ok(code)
}

pub(super) fn relative(base: &str, path: &str) -> String {
    let [base, path] =
        [base, path].map(|path| Vec::from_iter(path.split('/').filter(|name| !name.is_empty())));
    let shared = base.iter().zip(&path).take_while(|(one, other)| one == other).count();
    let names = [&vec![".."; base.len() - shared], &path[shared..]].concat();
    if names.is_empty() { ".".into() } else { names.join("/") }
}
