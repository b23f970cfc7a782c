//! `ls`, as it prints to a pipe.

use std::cmp::Reverse;

use bashkit::{
    DirEntry, FileType, Metadata,
    time::{SystemTime, UNIX_EPOCH},
};
use globset::GlobMatcher;
use lexopt::prelude::*;

use super::io::{Failure, Io, Outcome, join, wildcard};

#[derive(Default)]
struct Options {
    /// `a` or `A`.
    dots: Option<char>,
    /// `t`, `S` or `X`.
    order: Option<char>,
    /// `F` or `p`.
    marks: Option<char>,
    long: bool,
    human: bool,
    reverse: bool,
    recursive: bool,
    dirs_as_files: bool,
    dirs_first: bool,
    follow: bool,
    time_format: Option<String>,
    ignored: Vec<GlobMatcher>,
    names: Vec<String>,
}

fn parse(io: Io<'_>) -> Result<Options, Failure> {
    let (mut parser, mut options) = (io.options(), Options::default());
    while let Some(option) = parser.next()? {
        match option {
            Short(letter @ ('a' | 'A')) => options.dots = Some(letter),
            Long("all") => options.dots = Some('a'),
            Long("almost-all") => options.dots = Some('A'),
            Short(letter @ ('t' | 'S' | 'X')) => options.order = Some(letter),
            Short(letter @ ('F' | 'p')) => options.marks = Some(letter),
            Short('l') => options.long = true,
            Short('h') | Long("human-readable") => options.human = true,
            Short('r') | Long("reverse") => options.reverse = true,
            Short('R') | Long("recursive") => options.recursive = true,
            Short('d') | Long("directory") => options.dirs_as_files = true,
            Short('L') | Long("dereference") => options.follow = true,
            Long("group-directories-first") => options.dirs_first = true,
            Short('I') | Long("ignore") => {
                options.ignored.push(wildcard(&parser.value()?.string()?, false)?)
            }
            Long("full-time") => {
                (options.long, options.time_format) = (true, Some(FULL_TIME.into()))
            }
            Long("time-style") => {
                options.time_format = Some(match parser.value()?.string()?.as_str() {
                    "long-iso" => "%F %R".into(),
                    "full-iso" => FULL_TIME.into(),
                    style => style
                        .strip_prefix('+')
                        .ok_or("--time-style is long-iso, full-iso or +FORMAT here")?
                        .into(),
                })
            }
            // A pipe gets one name a line, and no colour.
            Short('1') => {}
            Long("color") => drop(parser.optional_value()),
            Value(name) => options.names.push(name.string()?),
            other => return Err(other.unexpected().into()),
        }
    }
    Ok(options)
}

pub(super) const FULL_TIME: &str = "%F %T%.9f %z";

pub(super) async fn run(io: Io<'_>) -> Outcome {
    let (options, mut code, mut given) = (parse(io)?, 0, Vec::new());
    let names = if options.names.is_empty() { vec![".".into()] } else { options.names.clone() };
    let through_links =
        options.follow || !(options.long || options.dirs_as_files || options.marks == Some('F'));
    for name in &names {
        match io.stat(name, through_links).await.or(io.stat(name, false).await) {
            Ok(metadata) => given.push(DirEntry { name: name.clone(), metadata }),
            Err(why) => {
                code = io
                    .warn(why.replacen(name, &format!("cannot access '{name}'"), 1))
                    .await
                    .map(|()| 2)?
            }
        }
    }
    options.sort(&mut given);
    let (dirs, files): (Vec<_>, _) = given
        .into_iter()
        .partition(|entry| entry.metadata.file_type.is_dir() && !options.dirs_as_files);
    io.print(options.lines(io, "", &files).await?).await?;

    let (mut pending, mut gap) =
        (Vec::from_iter(dirs.into_iter().rev().map(|dir| dir.name)), !files.is_empty());
    while let Some(dir) = pending.pop() {
        if names.len() > 1 || options.recursive {
            io.print(format!(
                "{}{dir}:\n",
                if std::mem::replace(&mut gap, true) { "\n" } else { "" }
            ))
            .await?;
        }
        let entries = match options.entries(io, &dir).await {
            Ok(entries) => entries,
            Err(why) => {
                code = io.warn(why).await.map(|()| 2)?;
                continue;
            }
        };
        if options.long {
            let total =
                entries.iter().map(|entry| entry.metadata.size.next_multiple_of(4096)).sum::<u64>();
            io.print(format!(
                "total {}\n",
                if options.human { human(total) } else { (total / 1024).to_string() }
            ))
            .await?;
        }
        io.print(options.lines(io, &join(&dir, ""), &entries).await?).await?;
        let enters = |entry: &&DirEntry| {
            options.recursive
                && entry.metadata.file_type.is_dir()
                && !matches!(entry.name.as_str(), "." | "..")
        };
        pending.extend(entries.iter().rev().filter(enters).map(|entry| join(&dir, &entry.name)));
    }
    Ok(code)
}

impl Options {
    async fn entries(&self, io: Io<'_>, dir: &str) -> Result<Vec<DirEntry>, String> {
        let mut entries = io.list(dir).await?;
        for name in [".", ".."].into_iter().filter(|_| self.dots == Some('a')) {
            entries.push(DirEntry {
                name: name.into(),
                metadata: io.stat(&join(dir, name), true).await?,
            });
        }
        entries.retain(|DirEntry { name, .. }| {
            (self.dots.is_some() || !name.starts_with('.'))
                && !self.ignored.iter().any(|glob| glob.is_match(name))
        });
        for entry in entries.iter_mut().filter(|_| self.follow) {
            entry.metadata =
                io.stat(&join(dir, &entry.name), true).await.unwrap_or(entry.metadata.clone());
        }
        self.sort(&mut entries);
        Ok(entries)
    }

    fn sort(&self, entries: &mut [DirEntry]) {
        entries.sort_by(|one, other| one.name.cmp(&other.name));
        match self.order {
            Some('t') => entries.sort_by_key(|entry| Reverse(entry.metadata.modified)),
            Some('S') => entries.sort_by_key(|entry| Reverse(entry.metadata.size)),
            Some(_) => entries.sort_by_cached_key(|entry| {
                entry.name.rsplit_once('.').map(|(_, end)| end.to_owned())
            }),
            None => {}
        }
        if self.reverse {
            entries.reverse();
        }
        entries.sort_by_key(|entry| self.dirs_first && !entry.metadata.file_type.is_dir());
    }

    async fn lines(&self, io: Io<'_>, dir: &str, entries: &[DirEntry]) -> Result<String, String> {
        let size =
            |meta: &Metadata| if self.human { human(meta.size) } else { meta.size.to_string() };
        let (mut text, width) = (
            String::new(),
            entries.iter().map(|entry| size(&entry.metadata).len()).max().unwrap_or(0),
        );
        for DirEntry { name, metadata: meta } in entries {
            if self.long {
                let is_recent =
                    meta.modified.elapsed().map_or(true, |age| age.as_secs() < 182 * 86_400);
                let format = self.time_format.as_deref().unwrap_or(if is_recent {
                    "%b %e %R"
                } else {
                    "%b %e  %Y"
                });
                text += &format!(
                    "{} 1 sandbox sandbox {:>width$} {} ",
                    mode(meta),
                    size(meta),
                    time(meta.modified, format)?
                );
            }
            text += name;
            text += &match (meta.file_type, self.marks) {
                (FileType::Symlink, _) if self.long => {
                    format!(" -> {}", io.link_target(&[dir, name].concat()).await?)
                }
                (FileType::Directory, Some(_)) => "/".into(),
                (FileType::Symlink, Some('F')) => "@".into(),
                (FileType::File, Some('F')) if meta.mode & 0o111 != 0 => "*".into(),
                _ => String::new(),
            };
            text += "\n";
        }
        Ok(text)
    }
}

/// Such as `drwxr-xr-x`.
pub(super) fn mode(meta: &Metadata) -> String {
    let kind = match meta.file_type {
        FileType::File => '-',
        FileType::Directory => 'd',
        FileType::Symlink => 'l',
        FileType::Fifo => 'p',
    };
    let bits = "rwxrwxrwx"
        .char_indices()
        .map(|(at, letter)| if meta.mode & 0o400 >> at == 0 { '-' } else { letter });
    [kind].into_iter().chain(bits).collect()
}

/// In UTC.
pub(super) fn time(time: SystemTime, format: &str) -> Result<String, String> {
    let (mut text, since) = (String::new(), time.duration_since(UNIX_EPOCH).unwrap_or_default());
    let written = (chrono::DateTime::UNIX_EPOCH + since).format(format).write_to(&mut text);
    written.map(|()| text).map_err(|_| format!("'{format}' is no format for a time"))
}

/// Rounded up.
fn human(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let (tenths, unit) = (
        (u128::from(bytes) * 10).div_ceil(1 << (10 * power)),
        ["", "K", "M", "G", "T"][power as usize],
    );
    match tenths {
        ..100 if power > 0 => format!("{}.{}{unit}", tenths / 10, tenths % 10),
        _ => format!("{}{unit}", tenths.div_ceil(10)),
    }
}
