//! The tests of an expression, and their arguments.

use std::cmp::Ordering;

use toolcell_command::{Error, Result, warn};
use toolcell_os as os;
use toolcell_regex::{Dialect, Regex, Syntax};

use super::Parser;
use crate::{
    find::{
        OWNER, OWNER_ID,
        test::{Number, Test, split_sign},
        walk::Follow,
    },
    mode,
    time::{self, DAY, SECOND},
};

impl Parser {
    pub(super) fn test(&mut self, name: &str) -> Result<Test> {
        let now = self.now;
        Ok(match name {
            "-true" => Test::Constant(true),
            "-false" | "-nouser" | "-nogroup" => Test::Constant(false),
            "-name" | "-iname" => Test::Name(self.pattern(name, Dialect::Wildcard)?),
            "-path" | "-ipath" | "-wholename" | "-iwholename" => {
                if self
                    .words
                    .peek()
                    .is_some_and(|path| matches!(path.as_encoded_bytes(), [_, .., b'/']))
                {
                    warn(format_args!(
                        "warning: a pattern of {name} that ends with / can match only a starting point"
                    ));
                }
                Test::Path(self.pattern(name, Dialect::Wildcard)?)
            }
            "-lname" | "-ilname" => Test::Link(self.pattern(name, Dialect::Wildcard)?),
            "-regex" | "-iregex" => Test::Path(self.pattern(name, self.dialect)?),
            "-type" => Test::Kind(self.parsed(name, kinds)?),
            "-xtype" => Test::OtherKind(self.parsed(name, kinds)?),
            "-empty" => Test::Empty,
            "-size" => self.parsed(name, size)?,
            "-perm" => self.parsed(name, permissions)?,
            "-readable" => Test::Allows(0o400),
            "-writable" => Test::Allows(0o200),
            "-executable" => Test::Allows(0o100),
            "-user" | "-group" => Test::Constant(self.parsed(name, is_owner)?),
            "-uid" | "-gid" => Test::Constant(self.parsed(name, Number::parse)?.admits(OWNER_ID)),
            "-mtime" | "-ctime" => self.parsed(name, |days| age(days, DAY, now))?,
            "-mmin" | "-cmin" => self.parsed(name, |minutes| age(minutes, 60 * SECOND, now))?,
            "-newermt" | "-newerct" => {
                newer_than(time::parse(&self.value(name)?.to_string_lossy())?)
            }
            "-newer" | "-newermm" | "-cnewer" => {
                let path = self.value(name)?;
                let found = match self.settings.follow {
                    Follow::None => os::symlink_metadata(&path),
                    Follow::Starts | Follow::All => os::metadata(&path),
                };
                newer_than(found.map_err(|error| Error::io(path.display(), &error))?.modified)
            }
            "-samefile" => {
                let path = self.value(name)?;
                Test::Same(
                    os::canonicalize(&path).map_err(|error| Error::io(path.display(), &error))?,
                )
            }
            _ => {
                return Err(Error::new(format_args!(
                    "the predicate `{name}' is not supported here; --help lists those that are"
                )));
            }
        })
    }

    fn pattern(&mut self, name: &str, dialect: Dialect) -> Result<Regex> {
        let syntax = Syntax { dialect, ..Syntax::wildcard(name.starts_with("-i")) };
        let regex = Regex::new(self.value(name)?.as_encoded_bytes(), syntax);
        regex.map_err(|error| Error::new(format_args!("{name}: {error}")))
    }
}

fn kinds(list: &str) -> Option<String> {
    let is_kind = |letter| matches!(letter, "b" | "c" | "d" | "f" | "l" | "p" | "s");
    list.split(',').all(is_kind).then(|| list.into())
}

fn size(text: &str) -> Option<Test> {
    let units = [('c', 1), ('w', 2), ('b', 512), ('k', 1 << 10), ('M', 1 << 20), ('G', 1 << 30)];
    let scaled = units.iter().find_map(|(letter, unit)| Some((text.strip_suffix(*letter)?, *unit)));
    let (count, unit) = scaled.unwrap_or((text, 512));
    Some(Test::Size { count: Number::parse(count)?, unit })
}

fn permissions(text: &str) -> Option<Test> {
    Some(match text.split_at_checked(1)? {
        ("-", all) => mode::parse(all).map(|bits| Test::Mode { mask: bits, bits })?,
        ("/", any) => match mode::parse(any)? {
            0 => Test::Constant(true),
            bits => Test::AnyOfMode(bits),
        },
        _ => Test::Mode { mask: 0o7777, bits: mode::parse(text)? },
    })
}

fn is_owner(name: &str) -> Option<bool> {
    match name {
        OWNER => Some(true),
        "root" => Some(false),
        _ => name.parse().ok().map(|id: u64| id == OWNER_ID),
    }
}

fn newer_than(time: i64) -> Test {
    Test::Modified(time.saturating_add(1)..=i64::MAX)
}

/// As in GNU find, an age in days is rounded down, and one in minutes is rounded up.
fn age(text: &str, unit: i64, now: i64) -> Option<Test> {
    let (order, number) = split_sign(text);
    let count = number.parse::<f64>().ok().filter(|count| count.is_finite())?;
    let then = now.saturating_sub((count * unit as f64) as i64);
    let oldest = if unit == DAY { then.saturating_sub(DAY) } else { then };
    Some(Test::Modified(match order {
        Ordering::Less => then.saturating_add(1)..=i64::MAX,
        Ordering::Equal => oldest.saturating_add(1)..=oldest.saturating_add(unit),
        Ordering::Greater => i64::MIN..=oldest.saturating_sub(1),
    }))
}
