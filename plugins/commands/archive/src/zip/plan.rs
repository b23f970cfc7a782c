//! Decides which entries the new archive has.

use std::collections::HashSet;

use toolcell_command::{Error, Result};
use toolcell_os::FileKind;

use super::{
    BAD_ARGUMENTS,
    options::{Mode, Options},
    sources::{Selection, Sources, entry_name},
    write::Step,
};
use crate::{NANOSECONDS, wildcards::wildcards};

/// What an old archive says of one entry.
pub(super) struct OldEntry {
    pub(super) name: String,
    pub(super) size: u64,
    pub(super) modified: Option<i64>,
}

/// The entries of the new archive, and the names of the old one that it drops.
type Plan<'a> = (Vec<Step<'a>>, Vec<&'a str>);

pub(super) fn plan_addition<'a>(
    entries: &'a [OldEntry],
    mode: Mode,
    sources: &'a Sources<'_>,
) -> Plan<'a> {
    let mut steps = Vec::new();
    let mut deleted = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let Some(source) = sources.indices.get(&entry.name).map(|&at| &sources.found[at]) else {
            match mode {
                Mode::Sync => deleted.push(entry.name.as_str()),
                _ => steps.push(Step::Keep(index)),
            }
            continue;
        };
        let time = Some(source.metadata.modified.div_euclid(NANOSECONDS));
        let is_file = source.metadata.kind == FileKind::File;
        let replaces = match mode {
            Mode::Update | Mode::Freshen => time > entry.modified,
            Mode::Sync => time != entry.modified || is_file && source.metadata.size != entry.size,
            _ => true,
        };
        steps.push(if replaces { Step::Add { source, replaces } } else { Step::Keep(index) });
    }
    if mode != Mode::Freshen {
        let old_names: HashSet<&str> = entries.iter().map(|entry| entry.name.as_str()).collect();
        let new = sources.found.iter().filter(|source| !old_names.contains(source.name.as_str()));
        steps.extend(new.map(|source| Step::Add { source, replaces: false }));
    }
    (steps, deleted)
}

pub(super) fn plan_deletion<'a>(
    entries: &'a [OldEntry],
    options: &Options,
    selection: &Selection,
    unmatched: &mut Vec<String>,
) -> Result<Plan<'a>> {
    let names: Vec<String> = options.operands.iter().map(|path| entry_name(path).into()).collect();
    let patterns =
        wildcards(&names, false).map_err(|why| Error::new(why).with_code(BAD_ARGUMENTS))?;
    let mut used = HashSet::new();
    let mut steps = Vec::new();
    let mut deleted = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let matches = patterns.matches(&entry.name);
        if !matches.is_empty() && selection.admits(&entry.name) {
            deleted.push(entry.name.as_str());
        } else {
            steps.push(Step::Keep(index));
        }
        used.extend(matches);
    }
    let unused = names.into_iter().enumerate().filter(|(index, _)| !used.contains(index));
    unmatched.extend(unused.map(|(_, name)| name));
    Ok((steps, deleted))
}
