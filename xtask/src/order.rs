//! The order in which a crate's top-level modules use each other.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

/// For each top-level module, the others that it uses, each with one file that does so.
pub(crate) type Uses = BTreeMap<String, BTreeMap<String, PathBuf>>;

/// Describes each group of modules that can all reach each other.
pub(crate) fn circles(uses: &Uses) -> Vec<String> {
    let reach: BTreeMap<_, _> = uses.keys().map(|name| (name, reachable(uses, name))).collect();
    let mut groups = BTreeSet::new();
    for (module, reached) in &reach {
        let group: BTreeSet<_> =
            reached.iter().copied().filter(|other| reach[other].contains(module)).collect();
        if !group.is_empty() {
            groups.insert(group);
        }
    }
    groups.iter().map(|group| describe(uses, group)).collect()
}

fn reachable<'a>(uses: &'a Uses, start: &'a String) -> BTreeSet<&'a String> {
    let mut reached = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(module) = pending.pop() {
        pending.extend(uses[module].keys().filter(|used| reached.insert(*used)));
    }
    reached
}

fn describe(uses: &Uses, group: &BTreeSet<&String>) -> String {
    let mut text = String::from("these modules form a circle:");
    for &module in group {
        let inside = uses[module].iter().filter(|(used, _)| group.contains(used));
        let inside: Vec<String> =
            inside.map(|(used, file)| format!("{used} (in {})", file.display())).collect();
        text += &format!("\n    {module} uses {}", inside.join(", "));
    }
    text
}

/// The modules named in the first column of the table under the heading that names `dir`.
pub(crate) fn documented<'a>(architecture: &'a str, dir: &Path) -> Option<Vec<&'a str>> {
    let name = format!("`{}`", dir.display());
    let mut lines = architecture.lines();
    lines.find(|line| line.starts_with('#') && line.contains(&name))?;
    let rows = lines.take_while(|line| !line.starts_with('#'));
    let cells = rows.filter_map(|row| row.strip_prefix('|')?.split('|').next());
    Some(cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect())
}

/// Describes each way in which the code departs from the documented order.
pub(crate) fn departures(uses: &Uses, documented: &[&str]) -> Vec<String> {
    let mut faults = Vec::new();
    for (position, module) in documented.iter().enumerate() {
        let Some(used) = uses.get(*module) else {
            faults.push(format!("docs/architecture.md lists `{module}`, which does not exist"));
            continue;
        };
        for (later, file) in used {
            if documented[position..].contains(&later.as_str()) {
                faults.push(format!(
                    "`{module}` uses `{later}` in {}, but docs/architecture.md lists `{later}` later",
                    file.display()
                ));
            }
        }
    }
    for module in uses.keys().filter(|module| !documented.contains(&module.as_str())) {
        faults.push(format!("docs/architecture.md does not list `{module}`"));
    }
    faults
}
