//! Skills.

mod loading;
mod using;

use crate::support::*;

const CLEAN: &str = "---\nname: tidy\ndescription: Clean tables\n---\n\n# Tidy\n";

/// A skill's file, with this front matter.
fn skill(name: &str, more: &str) -> String {
    format!("---\nname: {name}\n{more}\n---\nBody\n")
}

impl World {
    /// With a file in a directory of skills, which lies outside the mounted one.
    fn skill_file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.file(&format!("../skills/{path}"), content)
    }

    fn with_skills(self, config: &str) -> Cell {
        let dir = self.beside("skills");
        self.hosted(ReadWrite, |host| host.skills(dir).config(config))
    }
}
