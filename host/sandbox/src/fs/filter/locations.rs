//! Following the symlinks in a host path that must be protected or hidden.

use std::path::{Component, Path, PathBuf};

/// Linux has the same limit.
const MAX_SYMLINKS: usize = 40;

/// Returns every symlink on the way of a host path, since replacing one would redirect the path,
/// and last the place where it leads. That place need not exist, because a sandbox must not create
/// it either.
pub(super) fn locations(path: &Path) -> Vec<PathBuf> {
    locations_from(Path::new("/"), &std::path::absolute(path).unwrap_or_else(|_| path.to_owned()))
}

/// Like [`locations`], for a path that starts in `dir`, which has no symlinks in it.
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
