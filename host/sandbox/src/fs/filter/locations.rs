//! Following a path of the host that a guard has to keep as it is.

use std::path::{Component, Path, PathBuf};

/// As on Linux.
const MAX_SYMLINKS: usize = 40;

/// Every symlink on a host path's way, since replacing one would redirect it, and last the place
/// where it leads. That place need not exist: what is missing must not be created either.
pub(super) fn locations(path: &Path) -> Vec<PathBuf> {
    locations_from(Path::new("/"), &std::path::absolute(path).unwrap_or_else(|_| path.to_owned()))
}

/// The same for a path that starts in `dir`, which has no symlinks in it.
pub(super) fn locations_from(dir: &Path, path: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let end = follow(dir.to_owned(), path, &mut found);
    found.push(end);
    found
}

fn follow(mut place: PathBuf, path: &Path, links: &mut Vec<PathBuf>) -> PathBuf {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                place.pop();
            }
            Component::RootDir | Component::Prefix(_) => place.push(component),
            Component::Normal(name) => {
                place.push(name);
                if links.len() < MAX_SYMLINKS
                    && let Ok(target) = place.read_link()
                {
                    links.push(place.clone());
                    place.pop();
                    place = follow(place, &target, links);
                }
            }
        }
    }
    place
}
