//! `cp` and `mv`.

use std::{collections::HashSet, path::Path};

use bashkit::FileType;
use lexopt::prelude::*;

use super::io::{Failure, Io, Outcome, about, join};

#[derive(Default)]
struct Options {
    moves: bool,
    recursive: bool,
    keep_times: bool,
    /// Whether symlinks are followed, if that is said.
    follow: Option<bool>,
    no_clobber: bool,
    only_newer: bool,
    parents: bool,
    verbose: bool,
    /// Whether the last name is the copy itself, even if it is a directory.
    exact: bool,
    into: Option<String>,
    names: Vec<String>,
}

fn parse(io: Io<'_>) -> Result<Options, Failure> {
    let (mut parser, copies) = (io.options(), io.name == "cp");
    let mut options = Options { moves: !copies, ..Options::default() };
    while let Some(option) = parser.next()? {
        match option {
            Short('r' | 'R') | Long("recursive") if copies => options.recursive = true,
            Short('a') | Long("archive") if copies => {
                (options.recursive, options.keep_times) = (true, true)
            }
            Short('p') | Long("preserve") if copies => options.keep_times = true,
            Short('L') | Long("dereference") if copies => options.follow = Some(true),
            Short('P' | 'd') | Long("no-dereference") if copies => options.follow = Some(false),
            Long("parents") if copies => options.parents = true,
            Short('n') | Long("no-clobber") => options.no_clobber = true,
            Short('f') | Long("force") => options.no_clobber = false,
            Short('u') | Long("update") => options.only_newer = true,
            Short('v') | Long("verbose") => options.verbose = true,
            Short('T') | Long("no-target-directory") => options.exact = true,
            Short('t') | Long("target-directory") => options.into = Some(parser.value()?.string()?),
            Value(name) => options.names.push(name.string()?),
            other => return Err(other.unexpected().into()),
        }
    }
    Ok(options)
}

pub(super) async fn run(io: Io<'_>) -> Outcome {
    let mut options = parse(io)?;
    let last =
        options.into.clone().or_else(|| options.names.pop()).filter(|_| !options.names.is_empty());
    let last = last.ok_or("missing file operand")?;
    let is_dir =
        !options.exact && io.stat(&last, true).await.is_ok_and(|meta| meta.file_type.is_dir());
    if !is_dir && (options.names.len() > 1 || options.into.is_some() || options.parents) {
        return Err(format!("target '{last}' is not a directory").into());
    }
    let target = |name: &String| match name.trim_end_matches('/').rsplit('/').next() {
        _ if options.parents => join(&last, name.trim_start_matches('/')),
        Some(own) if is_dir => join(&last, own),
        _ => last.clone(),
    };
    let (mut pending, mut code) =
        (Vec::from_iter(options.names.iter().rev().map(|name| (name.clone(), target(name)))), 0);
    let mut made = HashSet::new();
    while let Some((from, to)) = pending.pop() {
        let merges = async || {
            !options.moves && io.stat(&from, true).await.is_ok_and(|meta| meta.file_type.is_dir())
        };
        if made.contains(&io.path(&to)) && !options.no_clobber && !merges().await {
            code = io
                .warn(format!("will not overwrite just-created '{to}' with '{from}'"))
                .await
                .map(|()| 1)?;
            continue;
        }
        match options.one(io, &from, &to).await {
            Ok(Some(inside)) => {
                made.insert(io.path(&to));
                pending
                    .extend(inside.iter().rev().map(|name| (join(&from, name), join(&to, name))));
                if options.verbose {
                    io.print(format!(
                        "{}'{from}' -> '{to}'\n",
                        if options.moves { "renamed " } else { "" }
                    ))
                    .await?;
                }
            }
            Ok(None) => {}
            Err(why) => code = io.warn(why).await.map(|()| 1)?,
        }
    }
    Ok(code)
}

impl Options {
    /// Returns the names that are yet to be copied from a directory; none if it was passed over.
    async fn one(&self, io: Io<'_>, from: &str, to: &str) -> Result<Option<Vec<String>>, String> {
        let follow = !self.moves && self.follow.unwrap_or(!self.recursive);
        let source = if from == "/dev/null" {
            bashkit::Metadata::default()
        } else {
            io.stat(from, follow).await?
        };
        let there = io.stat(to, false).await.ok();
        let (from_path, to_path, is_dir) = (io.path(from), io.path(to), source.file_type.is_dir());
        let is_kept = |there: &bashkit::Metadata| {
            self.no_clobber || (self.only_newer && there.modified >= source.modified)
        };
        let (real_from, real_to) = (io.real(&from_path), io.real(&to_path));
        let is_self = match there.as_ref().map(|there| there.file_type) {
            _ if !source.file_type.is_symlink() => Path::new(&real_to).starts_with(&real_from),
            Some(FileType::Symlink) => from_path == to_path,
            // A symlink that replaced what it leads to would leave nothing.
            there => there.is_some() && real_from == real_to,
        };
        if is_self || (self.moves && from.trim_end_matches('/').ends_with("/.")) {
            return Err(format!("cannot put '{from}' in or over itself, '{to}'"));
        } else if is_dir && !self.moves && !self.recursive {
            return Err(format!("-r not specified; omitting directory '{from}'"));
        } else if to.ends_with('/') && !is_dir {
            return Err(format!("{to}: Not a directory"));
        } else if (self.moves || !is_dir) && there.as_ref().is_some_and(is_kept) {
            return Ok(None);
        }
        let done = async {
            if self.parents {
                io.fs.mkdir(to_path.parent().unwrap_or(&to_path), true).await?;
            }
            match source.file_type {
                _ if self.moves => io.fs.rename(&from_path, &to_path).await,
                FileType::Directory => io.fs.mkdir(&to_path, there.is_some()).await,
                FileType::Symlink => {
                    if there.is_some() {
                        io.fs.remove(&to_path, false).await?;
                    }
                    io.fs.symlink(&io.fs.read_link(&from_path).await?, &to_path).await
                }
                // The shell's own files are not the host's to copy.
                _ if to == "/dev/null" => Ok(()),
                _ if from == "/dev/null" => io.fs.write_file(&to_path, b"").await,
                _ if from.starts_with("/dev/") || to.starts_with("/dev/") => {
                    io.fs.write_file(&to_path, &io.fs.read_file(&from_path).await?).await
                }
                _ if !self.keep_times => io.fs.copy(&from_path, &to_path).await,
                _ => {
                    io.fs.copy(&from_path, &to_path).await?;
                    io.fs.set_modified_time(&to_path, source.modified).await?;
                    io.fs.chmod(&to_path, source.mode).await
                }
            }
        };
        done.await.map_err(about(to))?;
        let inside = if is_dir && !self.moves { io.list(from).await? } else { Vec::new() };
        Ok(Some(inside.into_iter().map(|entry| entry.name).collect()))
    }
}
