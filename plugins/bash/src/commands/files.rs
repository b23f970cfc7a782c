//! `ln`, `mkdir`, `rm` and `tee`.

use std::io::ErrorKind;

use lexopt::prelude::*;

use super::{
    chmod,
    io::{Io, Outcome, about, join},
    realpath,
};

pub(super) async fn ln(io: Io<'_>) -> Outcome {
    let (mut options, mut names) = (io.options(), Vec::new());
    let (mut symbolic, mut force, mut follow, mut relative) = (false, false, true, false);
    while let Some(option) = options.next()? {
        match option {
            Short('s') | Long("symbolic") => symbolic = true,
            Short('f') | Long("force") => force = true,
            Short('n') | Long("no-dereference") => follow = false,
            Short('r') | Long("relative") => relative = true,
            Value(name) => names.push(name.string()?),
            other => return Err(other.unexpected().into()),
        }
    }
    let last = if names.len() > 1 { names.pop() } else { None }.unwrap_or(".".into());
    let is_dir = io.stat(&last, follow).await.is_ok_and(|meta| meta.file_type.is_dir());
    if !symbolic {
        return Err("this sandbox has no hard links; use ln -s, or cp".into());
    } else if names.len() != 1 && (names.is_empty() || !is_dir) {
        return Err("usage: ln -s [-fnr] TARGET [NAME], or TARGET... DIRECTORY".into());
    }
    for mut target in names {
        let own = target.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let name = if is_dir { join(&last, own) } else { last.clone() };
        let path = io.path(&name);
        if io.path(&target) == path && force {
            return Err(format!("'{target}' and '{name}' are the same file").into());
        }
        if relative {
            target = realpath::relative(
                &path.parent().unwrap_or(&path).to_string_lossy(),
                &io.path(&target).to_string_lossy(),
            );
        }
        if force && io.fs.lstat(&path).await.is_ok() {
            io.fs.remove(&path, false).await.map_err(about(&name))?;
        }
        io.fs.symlink(target.as_ref(), &path).await.map_err(about(&name))?;
    }
    Ok(0)
}

pub(super) async fn mkdir(io: Io<'_>) -> Outcome {
    let (mut options, mut parents, mut verbose, mut mode, mut names) =
        (io.options(), false, false, None, Vec::new());
    while let Some(option) = options.next()? {
        match option {
            Short('p') | Long("parents") => parents = true,
            Short('v') | Long("verbose") => verbose = true,
            Short('m') | Long("mode") => {
                mode = Some(
                    chmod::change(&options.value()?.string()?, 0o777, true)
                        .ok_or("invalid mode")?,
                )
            }
            Value(name) => names.push(name.string()?),
            other => return Err(other.unexpected().into()),
        }
    }
    let mut code = names.first().map(|_| 0).ok_or("missing operand")?;
    for name in names {
        if parents && io.stat(&name, true).await.is_ok_and(|meta| meta.file_type.is_dir()) {
            continue;
        }
        let make = async {
            io.fs.mkdir(&io.path(&name), parents).await?;
            if let Some(mode) = mode { io.fs.chmod(&io.path(&name), mode).await } else { Ok(()) }
        };
        match make.await.map_err(about(&format!("cannot create directory '{name}'"))) {
            Ok(()) if verbose => io.print(format!("mkdir: created directory '{name}'\n")).await?,
            Ok(()) => {}
            Err(why) => code = io.warn(why).await.map(|()| 1)?,
        }
    }
    Ok(code)
}

pub(super) async fn rm(io: Io<'_>) -> Outcome {
    let (mut options, mut names) = (io.options(), Vec::new());
    let (mut recursive, mut force, mut dirs, mut verbose) = (false, false, false, false);
    while let Some(option) = options.next()? {
        match option {
            Short('r' | 'R') | Long("recursive") => recursive = true,
            Short('f') | Long("force") => force = true,
            Short('d') | Long("dir") => dirs = true,
            Short('v') | Long("verbose") => verbose = true,
            Value(name) => names.push(name.string()?),
            other => return Err(other.unexpected().into()),
        }
    }
    let mut code =
        if names.is_empty() && !force { return Err("missing operand".into()) } else { 0 };
    for name in names {
        let path = io.path(&name);
        let removed = match io.fs.lstat(&path).await {
            // Paths are tidied first, so these would mean the working directory or one above.
            _ if matches!(name.trim_end_matches('/').rsplit('/').next(), Some("" | "." | "..")) => {
                match name.is_empty() && force {
                    true => continue,
                    false => Err(format!("refusing to remove '{name}'")),
                }
            }
            Err(bashkit::Error::Io(error))
                if force
                    && matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                continue;
            }
            Ok(meta) if name.ends_with('/') && !meta.file_type.is_dir() => match force {
                true => continue,
                false => Err(format!("cannot remove '{name}': Not a directory")),
            },
            Ok(meta) if meta.file_type.is_dir() && !(recursive || dirs) => {
                Err(format!("cannot remove '{name}': Is a directory"))
            }
            _ => io
                .fs
                .remove(&path, recursive)
                .await
                .map_err(about(&format!("cannot remove '{name}'"))),
        };
        match removed {
            Ok(()) if verbose => io.print(format!("removed '{name}'\n")).await?,
            Ok(()) => {}
            Err(why) => code = io.warn(why).await.map(|()| 1)?,
        }
    }
    Ok(code)
}

pub(super) async fn tee(io: Io<'_>) -> Outcome {
    let (mut options, mut append, mut names) = (io.options(), false, Vec::new());
    while let Some(option) = options.next()? {
        match option {
            Short('a') | Long("append") => append = true,
            Value(name) => names.push(name.string()?),
            other => return Err(other.unexpected().into()),
        }
    }
    let (bytes, mut code) = (io.read("-").await?, 0);
    for name in names {
        let written = match name.as_str() {
            "/dev/null" => Ok(()),
            "/dev/stderr" => io.stderr.write_all(&bytes).await,
            _ if append => io.fs.append_file(&io.path(&name), &bytes).await,
            _ => io.fs.write_file(&io.path(&name), &bytes).await,
        };
        if let Err(why) = written.map_err(about(&name)) {
            code = io.warn(why).await.map(|()| 1)?;
        }
    }
    Ok(io.print(bytes).await.map(|()| code)?)
}
