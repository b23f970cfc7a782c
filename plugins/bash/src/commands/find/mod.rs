//! `find`.

mod expression;

use std::{mem, pin::Pin};

use bashkit::{FileType, Metadata, time::UNIX_EPOCH};
use toolcell_sdk::exec;

use self::expression::{Expression, Settings};
use super::{
    external,
    io::{Failure, Io, Outcome, about, join},
    ls,
};

/// Only a loop of symlinks leads deeper.
const MAX_DEPTH: usize = 256;

#[derive(Clone)]
struct Found {
    path: String,
    /// The length of the starting point's part of it.
    start: usize,
    depth: usize,
    meta: Metadata,
    is_entered: bool,
}

struct Search<'a> {
    io: Io<'a>,
    /// The words of each `-exec … +`, with the paths so far.
    batches: Vec<Vec<String>>,
    pruned: bool,
    quit: bool,
    code: i32,
}

pub(super) async fn run(io: Io<'_>) -> Outcome {
    let flags =
        io.args.iter().take_while(|word| matches!(word.as_str(), "-L" | "-H" | "-P")).count();
    let (follow, words) = (io.args[..flags].last().map_or("-P", String::as_str), &io.args[flags..]);
    let (starts, words) =
        words.split_at(words.iter().take_while(|word| !word.starts_with(['-', '(', '!'])).count());
    let (expression, Settings { min_depth, max_depth, contents_first, batches, .. }) =
        expression::parse(words)?;
    let mut search = Search { io, batches: batches.clone(), pruned: false, quit: false, code: 0 };

    for start in if starts.is_empty() { vec![".".into()] } else { starts.to_vec() } {
        let Some(meta) = search.or_warn(io.stat(&start, follow != "-P").await).await? else {
            continue;
        };
        let mut pending = vec![Found {
            start: join(&start, "").len(),
            path: start,
            depth: 0,
            meta,
            is_entered: false,
        }];
        while let Some(found) = pending.pop().filter(|_| !search.quit) {
            let enters = found.meta.file_type.is_dir()
                && !found.is_entered
                && found.depth < max_depth.unwrap_or(MAX_DEPTH);
            if enters && contents_first {
                pending.push(Found { is_entered: true, ..found.clone() });
            } else if found.depth >= min_depth {
                search.holds(&expression, &found).await?;
            }
            if mem::take(&mut search.pruned) || !enters {
                continue;
            }
            for entry in
                search.or_warn(io.list(&found.path).await).await?.into_iter().flatten().rev()
            {
                let (path, mut meta) = (join(&found.path, &entry.name), entry.metadata);
                if follow == "-L" && meta.file_type.is_symlink() {
                    meta = io.stat(&path, true).await.unwrap_or(meta);
                }
                pending.push(Found {
                    path,
                    start: found.start,
                    depth: found.depth + 1,
                    meta,
                    is_entered: false,
                });
            }
        }
    }
    for (words, bare) in mem::take(&mut search.batches).into_iter().zip(batches) {
        if words.len() > bare.len() && !search.exec(words).await? {
            search.code = 1;
        }
    }
    Ok(search.code)
}

impl Search<'_> {
    async fn or_warn<T>(&mut self, result: Result<T, String>) -> Result<Option<T>, Failure> {
        match result {
            Ok(value) => return Ok(Some(value)),
            Err(why) => self.code = self.io.warn(why).await.map(|()| 1)?,
        }
        Ok(None)
    }

    async fn exec(&self, words: Vec<String>) -> Result<bool, Failure> {
        Ok(external::pass_on(self.io, exec::run(&external::command(self.io, words))).await? == 0)
    }

    fn holds<'a>(
        &'a mut self,
        expression: &'a Expression,
        found: &'a Found,
    ) -> Pin<Box<dyn Future<Output = Result<bool, Failure>> + Send + 'a>> {
        Box::pin(async move {
            let (io, Found { path, meta, .. }) = (self.io, found);
            match expression {
                Expression::All(terms) | Expression::Any(terms) => {
                    let decisive = matches!(expression, Expression::Any(_));
                    for term in terms {
                        if !self.quit && self.holds(term, found).await? == decisive {
                            return Ok(decisive);
                        }
                    }
                    return Ok(!decisive);
                }
                Expression::Not(term) => return Ok(!self.holds(term, found).await?),
                Expression::Empty if meta.file_type.is_dir() => {
                    return Ok(io.list(path).await.is_ok_and(|entries| entries.is_empty()));
                }
                Expression::NewerThanFile(other) => {
                    return Ok(meta.modified > io.stat(other, false).await?.modified);
                }
                Expression::Exec(words) => {
                    return self
                        .exec(words.iter().map(|word| word.replace("{}", path)).collect())
                        .await;
                }
                Expression::Delete if path != "." => {
                    let removed = io.fs.remove(&io.path(path), false).await.map_err(about(path));
                    return Ok(self.or_warn(removed).await?.is_some());
                }
                Expression::ExecMany(batch) => self.batches[*batch].push(path.clone()),
                Expression::Prune => self.pruned = true,
                Expression::Quit => self.quit = true,
                Expression::Print(format) => io.print(printf(format, found)?).await?,
                test => return Ok(passes(test, found)),
            }
            Ok(true)
        })
    }
}

fn name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("/")
}

fn passes(test: &Expression, Found { path, meta, .. }: &Found) -> bool {
    match test {
        Expression::Name(glob) => glob.is_match(name(path)),
        Expression::Path(glob) => glob.is_match(path),
        Expression::Regex(regex) => regex.is_match(path),
        Expression::Type(kinds) => kinds.contains(&meta.file_type),
        Expression::Empty => meta.file_type == FileType::File && meta.size == 0,
        Expression::Size(order, number, unit) => meta.size.div_ceil(*unit).cmp(number) == *order,
        Expression::Age(order, number, unit) => {
            (meta.modified.elapsed().unwrap_or_default().as_secs() / unit).cmp(number) == *order
        }
        Expression::NewerThan(time) => meta.modified > *time,
        Expression::Mode('-', bits) => meta.mode & bits == *bits,
        Expression::Mode('/', bits) => meta.mode & bits != 0 || *bits == 0,
        Expression::Mode(_, bits) => meta.mode & 0o777 == *bits,
        _ => true,
    }
}

fn printf(format: &str, Found { path, start, depth, meta, .. }: &Found) -> Result<String, String> {
    let (mut characters, mut text) = (format.chars().peekable(), String::new());
    let unsupported = || format!("the format `{format}' is not supported in this sandbox");
    while let Some(character) = characters.next() {
        if character == '\\' {
            text.push(match characters.next() {
                Some('n') => '\n',
                Some('t') => '\t',
                Some('0') => '\0',
                Some('\\') | None => '\\',
                Some(_) => return Err(unsupported()),
            });
        } else if character == '%' {
            let width: String = std::iter::from_fn(|| {
                characters.next_if(|next| *next == '-' || next.is_ascii_digit())
            })
            .collect();
            let field = match characters.next().ok_or_else(unsupported)? {
                '%' => "%".into(),
                'p' => path.clone(),
                'P' => path.get(*start..).unwrap_or_default().into(),
                'f' => name(path).into(),
                'h' => path.rsplit_once('/').map_or(".", |(dir, _)| dir).into(),
                's' => meta.size.to_string(),
                'd' => depth.to_string(),
                'm' => format!("{:o}", meta.mode & 0o777),
                'M' => ls::mode(meta),
                'y' => ls::mode(meta)[..1].replace('-', "f"),
                'T' => match characters.next().ok_or_else(unsupported)? {
                    '@' => format!(
                        "{:.10}",
                        meta.modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
                    ),
                    '+' => ls::time(meta.modified, "%F+%T%.9f0")?,
                    part => ls::time(meta.modified, &format!("%{part}"))?,
                },
                _ => return Err(unsupported()),
            };
            text += &match width.parse::<i16>().unwrap_or(0) {
                width @ ..0 => format!("{field:<0$}", usize::from(width.unsigned_abs())),
                width => format!("{field:>0$}", usize::from(width.unsigned_abs())),
            };
        } else {
            text.push(character);
        }
    }
    Ok(text)
}
