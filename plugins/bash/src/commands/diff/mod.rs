//! `diff`.

mod lines;

use std::collections::BTreeSet;

use bashkit::{Metadata, time::UNIX_EPOCH};
use globset::GlobMatcher;
use lexopt::prelude::*;

use self::lines::{Changes, Ignore};
use super::{
    io::{Failure, Io, Outcome, join, wildcard},
    ls,
};

#[derive(Default)]
struct Options {
    context: Option<usize>,
    recursive: bool,
    brief: bool,
    report_same: bool,
    absent_as_empty: bool,
    as_text: bool,
    ignore: Ignore,
    labels: Vec<String>,
    excluded: Vec<GlobMatcher>,
    names: Vec<String>,
}

fn parse(io: Io<'_>) -> Result<Options, Failure> {
    let (mut parser, mut options) = (io.options(), Options::default());
    while let Some(option) = parser.next()? {
        match option {
            Short('u') => options.context = options.context.or(Some(3)),
            Short('U') => options.context = Some(parser.value()?.parse()?),
            Long("unified") => {
                options.context =
                    Some(parser.optional_value().map_or(Ok(3), |lines| lines.parse())?)
            }
            Short('r') | Long("recursive") => options.recursive = true,
            Short('q') | Long("brief") => options.brief = true,
            Short('s') | Long("report-identical-files") => options.report_same = true,
            Short('N') | Long("new-file") => options.absent_as_empty = true,
            Short('a') | Long("text") => options.as_text = true,
            Short('i') | Long("ignore-case") => options.ignore.case = true,
            Short('w') | Long("ignore-all-space") => options.ignore.all_space = true,
            Short('b') | Long("ignore-space-change") => options.ignore.space_change = true,
            Short('Z') | Long("ignore-trailing-space") => options.ignore.trailing_space = true,
            Short('B') | Long("ignore-blank-lines") => options.ignore.blank_lines = true,
            Long("strip-trailing-cr") => options.ignore.trailing_cr = true,
            Short('L') | Long("label") => options.labels.push(parser.value()?.string()?),
            Short('x') | Long("exclude") => {
                options.excluded.push(wildcard(&parser.value()?.string()?, false)?)
            }
            // A pipe gets no colour.
            Long("color") => drop(parser.optional_value()),
            Value(name) => options.names.push(name.string()?),
            other => return Err(other.unexpected().into()),
        }
    }
    Ok(options)
}

fn is_dir(meta: &Result<Metadata, String>) -> bool {
    meta.as_ref().is_ok_and(|meta| meta.file_type.is_dir())
}

pub(super) async fn run(io: Io<'_>) -> Outcome {
    let options = parse(io)?;
    let mut given: [String; 2] =
        options.names.clone().try_into().map_err(|_| "give two files or directories")?;
    let dirs = [is_dir(&io.stat(&given[0], true).await), is_dir(&io.stat(&given[1], true).await)];
    if let Some(side) = dirs.iter().position(|is_dir| *is_dir).filter(|_| dirs[0] != dirs[1]) {
        given[side] = join(&given[side], given[1 - side].rsplit('/').next().unwrap_or_default());
    }
    let (mut pending, mut code) = (vec![(given, false)], 0);
    while let Some((names, is_inner)) = pending.pop() {
        code = code.max(match options.pair(io, &names, is_inner, &mut pending).await {
            Err(Failure::Message(why)) => io.warn(why).await.map(|()| 2)?,
            outcome => outcome?,
        });
    }
    Ok(code)
}

impl Options {
    async fn pair(
        &self,
        io: Io<'_>,
        names: &[String; 2],
        is_inner: bool,
        pending: &mut Vec<([String; 2], bool)>,
    ) -> Outcome {
        let ([old, new], found) =
            (names, [io.stat(&names[0], true).await, io.stat(&names[1], true).await]);
        let absent =
            found.iter().position(Result::is_err).filter(|_| found.iter().any(Result::is_ok));
        let (code, line) = match (absent, found.each_ref().map(is_dir)) {
            (Some(side), _) if is_inner && !self.absent_as_empty => {
                let (dir, name) = names[1 - side].rsplit_once('/').unwrap_or_default();
                (1, format!("Only in {dir}: {name}\n"))
            }
            (_, [false, false]) => return self.files(io, names, &found, is_inner).await,
            (None, [one, other]) if one != other => {
                let kind = |is_dir| if is_dir { "directory" } else { "regular file" };
                (
                    1,
                    format!(
                        "File {old} is a {} while file {new} is a {}\n",
                        kind(one),
                        kind(other)
                    ),
                )
            }
            _ if is_inner && !self.recursive => {
                (0, format!("Common subdirectories: {old} and {new}\n"))
            }
            _ => {
                let mut inside = BTreeSet::new();
                for (dir, _) in names.iter().zip(&found).filter(|(_, found)| found.is_ok()) {
                    inside.extend(io.list(dir).await?.into_iter().map(|entry| entry.name));
                }
                inside.retain(|name| !self.excluded.iter().any(|glob| glob.is_match(name)));
                pending.extend(
                    inside
                        .iter()
                        .rev()
                        .map(|name| (names.each_ref().map(|dir| join(dir, name)), true)),
                );
                return Ok(0);
            }
        };
        Ok(io.print(line).await.map(|()| code)?)
    }

    async fn files(
        &self,
        io: Io<'_>,
        names: &[String; 2],
        found: &[Result<Metadata, String>; 2],
        is_inner: bool,
    ) -> Outcome {
        let mut texts = [Vec::new(), Vec::new()];
        for side in 0..2 {
            if !(self.absent_as_empty
                && found[side].is_err()
                && found[1 - side].is_ok()
                && names[side] != "-")
            {
                texts[side] = io.read(&names[side]).await?;
            }
        }
        let [old, new] = [0, 1].map(|side| self.labels.get(side).unwrap_or(&names[side]));
        let is_binary =
            !self.as_text && texts.iter().any(|text| text.iter().take(8192).any(|byte| *byte == 0));
        let changes =
            Changes::new(if is_binary { [&[]; 2] } else { [&texts[0], &texts[1]] }, &self.ignore);
        if texts[0] == texts[1] || (changes.is_empty() && !is_binary) {
            let line = format!("Files {old} and {new} are identical\n");
            return Ok(io.print(if self.report_same { &line } else { "" }).await.map(|()| 0)?);
        }
        if self.brief || is_binary {
            io.print(format!(
                "{} {old} and {new} differ\n",
                if self.brief { "Files" } else { "Binary files" }
            ))
            .await?;
            return Ok(1);
        }
        let mut out = Vec::new();
        if is_inner {
            let flags = io.args.iter().filter(|word| !self.names.contains(word));
            out.extend(
                format!(
                    "diff {}{old} {new}\n",
                    String::from_iter(flags.map(|flag| format!("{flag} ")))
                )
                .bytes(),
            );
        }
        for (side, mark) in
            ["---", "+++"].into_iter().enumerate().filter(|_| self.context.is_some())
        {
            let time = ls::time(
                found[side].as_ref().map_or(UNIX_EPOCH, |meta| meta.modified),
                ls::FULL_TIME,
            )?;
            let label = self
                .labels
                .get(side)
                .cloned()
                .unwrap_or_else(|| format!("{}\t{time}", names[side]));
            out.extend(format!("{mark} {label}\n").bytes());
        }
        match self.context {
            Some(context) => changes.unified(&mut out, context),
            None => changes.normal(&mut out),
        }
        Ok(io.print(out).await.map(|()| 1)?)
    }
}
