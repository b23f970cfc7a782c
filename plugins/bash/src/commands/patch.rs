//! `patch`, for unified diffs. A file is changed only if all its hunks fit.

use lexopt::prelude::*;

use super::io::{Failure, Io, Outcome, about, join};

/// How many lines of context at each end of a hunk may differ.
const FUZZ: usize = 2;

#[derive(Default)]
struct Options {
    strip: Option<usize>,
    reverse: bool,
    dry_run: bool,
    quiet: bool,
    dir: Option<String>,
    file: Option<String>,
    input: Option<String>,
}

fn parse(io: Io<'_>) -> Result<Options, Failure> {
    let (mut parser, mut options) = (io.options(), Options::default());
    while let Some(option) = parser.next()? {
        match option {
            Short('p') | Long("strip") => options.strip = Some(parser.value()?.parse()?),
            Short('R') | Long("reverse") => options.reverse = true,
            Short('s') | Long("silent" | "quiet") => options.quiet = true,
            Short('d') | Long("directory") => options.dir = Some(parser.value()?.string()?),
            Short('i') | Long("input") => options.input = Some(parser.value()?.string()?),
            Long("dry-run") => options.dry_run = true,
            // It never asks, reverses by itself or leaves a backup anyway.
            Short('u' | 'N' | 'f' | 't')
            | Long("forward" | "force" | "batch" | "no-backup-if-mismatch") => {}
            Value(name) if options.file.is_none() => options.file = Some(name.string()?),
            Value(name) if options.input.is_none() => options.input = Some(name.string()?),
            other => return Err(other.unexpected().into()),
        }
    }
    Ok(options)
}

/// One file's part of a patch.
struct Part<'a> {
    /// Before and after. None for a file that is not there.
    names: [Option<String>; 2],
    hunks: Vec<Hunk<'a>>,
}

struct Hunk<'a> {
    /// The index of its first line, before.
    start: usize,
    /// Each with its mark: a space, `-` or `+`.
    lines: Vec<(u8, &'a [u8])>,
}

fn parts(patch: &[u8], reverse: bool) -> Option<Vec<Part<'_>>> {
    let (mut lines, mut parts) =
        (patch.split_inclusive(|byte| *byte == b'\n').peekable(), Vec::<Part<'_>>::new());
    while let Some(line) = lines.next() {
        if line.starts_with(b"--- ")
            && let Some(next) = lines.next_if(|next| next.starts_with(b"+++ "))
        {
            let name = |line: &[u8]| {
                let text = String::from_utf8_lossy(&line[4..]);
                let (name, time) =
                    text.trim_end().split_once('\t').unwrap_or((text.trim_end(), ""));
                (name != "/dev/null" && !time.starts_with("1970-01-01 00:00:00"))
                    .then(|| name.to_owned())
            };
            parts.push(Part {
                names: if reverse { [next, line] } else { [line, next] }.map(name),
                hunks: Vec::new(),
            });
        } else if let Some(heading) = line.strip_prefix(b"@@ -") {
            let heading = String::from_utf8_lossy(heading);
            let span = |word: &str| {
                let (start, count) = word.split_once(',').unwrap_or((word, "1"));
                Some((start.parse::<usize>().ok()?, count.parse::<usize>().ok()?))
            };
            let mut spans = heading.split(' ').map(span);
            let (old, new) = (spans.next()??, spans.next()??);
            let ((start, count), mut left) = (if reverse { new } else { old }, [old.1, new.1]);
            let mut hunk = Hunk { start: start.saturating_sub(count.min(1)), lines: Vec::new() };
            while left != [0, 0] {
                let (mark, mut text) = match lines.next()? {
                    // An editor has taken the space off an empty line.
                    blank @ (b"\n" | b"\r\n") => (b' ', blank),
                    line => (*line.first().filter(|mark| b" -+".contains(mark))?, &line[1..]),
                };
                left = [
                    left[0].checked_sub((mark != b'+').into())?,
                    left[1].checked_sub((mark != b'-').into())?,
                ];
                if lines.next_if(|next| next.starts_with(b"\\")).is_some() {
                    text = text.strip_suffix(b"\n")?;
                }
                hunk.lines
                    .push((if reverse && mark != b' ' { b'+' + b'-' - mark } else { mark }, text));
            }
            parts.last_mut()?.hunks.push(hunk);
        }
    }
    Some(parts).filter(|parts| !parts.is_empty())
}

/// The patched text, or the number of the first hunk that fits nowhere.
fn apply(text: &[u8], hunks: &[Hunk<'_>]) -> Result<Vec<u8>, usize> {
    let lines = Vec::from_iter(text.split_inclusive(|byte| *byte == b'\n'));
    let (mut patched, mut done) = (Vec::new(), 0);
    for (number, Hunk { start, lines: all }) in (1_usize..).zip(hunks) {
        let is_context = |line: &&(u8, &[u8])| line.0 == b' ';
        let (leading, trailing) = (
            all.iter().take_while(is_context).count(),
            all.iter().rev().take_while(is_context).count(),
        );
        let place = |fuzz: usize| {
            // A line of context stays, or an addition would fit anywhere.
            let [skip, cut] =
                [leading, trailing].map(|context| fuzz.min(context.saturating_sub(1)));
            let kept = all.get(skip..all.len() - cut)?;
            let side = |other| {
                Vec::from_iter(kept.iter().filter(|line| line.0 != other).map(|line| line.1))
            };
            let (old, new) = (side(b'+'), side(b'-'));
            let fits = (done..=lines.len()).filter(|at| lines[*at..].starts_with(&old));
            Some((fits.min_by_key(|at| at.abs_diff(start + skip))?, old.len(), new))
        };
        let (at, replaced, new) = (0..=FUZZ).find_map(place).ok_or(number)?;
        patched.extend(lines[done..at].iter().chain(&new).copied().flatten());
        done = at + replaced;
    }
    patched.extend(lines[done..].iter().copied().flatten());
    Ok(patched)
}

pub(super) async fn run(io: Io<'_>) -> Outcome {
    let options = parse(io)?;
    let (patch, mut code) = (
        io.read(&options.input.as_ref().map_or("-".into(), |name| options.in_dir(name))).await?,
        0,
    );
    for part in parts(&patch, options.reverse)
        .ok_or("that is no unified diff, or the counts in a hunk's `@@` line are wrong")?
    {
        match options.patch(io, &part).await {
            Err(Failure::Message(why)) => code = io.warn(why).await.map(|()| 1)?,
            done => done?,
        }
    }
    Ok(code)
}

impl Options {
    fn in_dir(&self, name: &str) -> String {
        self.dir
            .as_ref()
            .filter(|_| !name.starts_with('/') && name != "-")
            .map_or(name.into(), |dir| join(dir, name))
    }

    async fn patch(
        &self,
        io: Io<'_>,
        Part { names: [old, new], hunks }: &Part<'_>,
    ) -> Result<(), Failure> {
        let stripped = |name: &String| match self.strip {
            Some(count) => name.splitn(count + 1, '/').nth(count).map(String::from),
            None => name.rsplit('/').next().map(String::from),
        };
        let mut names = self.file.clone().map_or_else(
            || Vec::from_iter([old, new].into_iter().flatten().filter_map(stripped)),
            |file| vec![file],
        );
        // As GNU's does, it takes the one with the shortest name of those that are there.
        names.sort_by_key(|name| (name.matches('/').count(), name.len()));
        let mut found = None;
        for name in &names {
            found = found.or(io.stat(&self.in_dir(name), true).await.ok().map(|_| name));
        }
        let lost = || {
            format!("can't find the file to patch ({}); perhaps -p is wrong", names.join(" or "))
        };
        let name = found.or(names.first().filter(|_| old.is_none())).ok_or_else(lost)?;
        let (path, text) = (
            io.path(self.in_dir(name)),
            if found.is_some() { io.read(&self.in_dir(name)).await? } else { Vec::new() },
        );
        if old.is_none() && !text.is_empty() {
            return Err(format!("{name} exists already, and is left as it is").into());
        }
        if !self.quiet {
            io.print(format!(
                "{} file {name}\n",
                if self.dry_run { "checking" } else { "patching" }
            ))
            .await?;
        }
        let patched = apply(&text, hunks).map_err(|number| {
            format!("hunk #{number} does not fit {name}, which is left as it is")
        })?;
        let write = async {
            match patched.is_empty() && new.is_none() {
                _ if self.dry_run => Ok(()),
                true => io.fs.remove(&path, false).await,
                false => io
                    .fs
                    .mkdir(path.parent().unwrap_or(&path), true)
                    .await
                    .and(io.fs.write_file(&path, &patched).await),
            }
        };
        Ok(write.await.map_err(about(name))?)
    }
}
