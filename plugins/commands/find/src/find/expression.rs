//! An expression, and its evaluation for one file.

use std::{
    io::{self, Write},
    path::Path,
};

use toolcell_command::{Error, Result, Stdout, fs, warn};
use toolcell_os::{Descriptor, FileKind};

use super::{entry::Entry, exec::Exec, format::Format, test::Test};

pub(super) enum Expression {
    /// `-a`
    All(Vec<Self>),
    /// `-o`
    Any(Vec<Self>),
    /// `,`
    Each(Vec<Self>),
    Not(Box<Self>),
    Test(Test),
    /// Without a file, it prints to stdout.
    Print(Format, Option<Descriptor>),
    Exec(Exec),
    Delete,
    Prune,
    Quit,
}

/// What an evaluation tells the walk.
#[derive(Default)]
pub(super) struct Effects {
    pub(super) prunes: bool,
    pub(super) quits: bool,
    pub(super) has_failed: bool,
}

impl Effects {
    /// Reports what is wrong with one file. The walk goes on with the next.
    pub(super) fn check<T>(&mut self, path: &Path, result: io::Result<T>) -> Option<T> {
        if let Err(error) = &result {
            warn(Error::io(format_args!("'{}'", path.display()), error));
            self.has_failed = true;
        }
        result.ok()
    }
}

impl Expression {
    pub(super) fn evaluate(&mut self, entry: &Entry<'_>, effects: &mut Effects) -> Result<bool> {
        if effects.quits {
            return Ok(false);
        }
        match self {
            Self::All(terms) => {
                for term in terms {
                    if !term.evaluate(entry, effects)? {
                        return Ok(false);
                    }
                }
            }
            Self::Any(terms) => {
                for term in terms {
                    if term.evaluate(entry, effects)? {
                        return Ok(true);
                    }
                }
                return Ok(false);
            }
            Self::Each(terms) => {
                return terms.iter_mut().try_fold(true, |_, term| term.evaluate(entry, effects));
            }
            Self::Not(term) => return Ok(!term.evaluate(entry, effects)?),
            Self::Test(test) => {
                return Ok(effects.check(&entry.path, test.holds(entry)) == Some(true));
            }
            Self::Print(format, file) => {
                match (effects.check(&entry.path, format.render(entry)), file) {
                    (Some(text), Some(file)) => file.write_all(&text)?,
                    (Some(text), None) => Stdout.write_all(&text)?,
                    (None, _) => return Ok(false),
                }
            }
            Self::Exec(exec) => return exec.apply(entry),
            Self::Delete => return Ok(effects.check(&entry.path, delete(entry)).is_some()),
            Self::Prune => effects.prunes = true,
            Self::Quit => effects.quits = true,
        }
        Ok(true)
    }

    /// Runs the commands that are still collecting paths.
    pub(super) fn finish(&mut self, effects: &mut Effects) -> Result<()> {
        match self {
            Self::All(terms) | Self::Any(terms) | Self::Each(terms) => {
                terms.iter_mut().try_for_each(|term| term.finish(effects))?;
            }
            Self::Not(term) => term.finish(effects)?,
            Self::Exec(exec) => effects.has_failed |= !exec.finish()?,
            _ => {}
        }
        Ok(())
    }
}

fn delete(entry: &Entry<'_>) -> io::Result<()> {
    if entry.bytes() == b"." {
        Ok(())
    } else if entry.kind == FileKind::Directory && !entry.is_followed {
        fs::remove_dir(&entry.path)
    } else {
        fs::remove_file(&entry.path)
    }
}
