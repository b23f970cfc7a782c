//! Skills: directories of instructions and scripts, in the layout of agentskills.io.

mod check;
mod find;
mod parse;

use std::{
    fmt::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::{Map, Value, json};
use toolcell_sandbox::{FileType, ReadOnlyMounts, Sandbox, State};

pub(crate) use self::find::{Found, Tree};
use crate::{
    Error, ErrorKind, Result,
    names::{new_id, suggestion},
    plugin::Tool,
};

pub(crate) const READ_SKILL: &str = "read_skill";

/// `read_skill` refuses a skill whose name exists in this directory.
const USER_ONLY: &str = "skills/.user-only";

/// One skill, whose files a sandbox shows read-only at `/skills/NAME`.
#[derive(Clone, Debug)]
pub struct Skill {
    name: String,
    description: String,
    front_matter: Map<String, Value>,
    instructions: String,
    is_user_only: bool,
    /// Its SKILL.md, as that is spelled, on the host or in the sandbox.
    file: PathBuf,
    components: Vec<PathBuf>,
}

impl Skill {
    /// Parses the bytes of a SKILL.md as leniently as a host does. `dir_name` is the name of its
    /// directory, which stands in for a missing `name`.
    ///
    /// # Errors
    /// [`Plugin`](ErrorKind::Plugin) if it is not text, or has no front matter or no description.
    pub fn parse(bytes: &[u8], dir_name: &str) -> Result<Self> {
        let (skill, _flaws) = parse::lenient(bytes, dir_name).map_err(Error::plugin)?;
        Ok(skill)
    }

    /// Returns a line for each fault of the skill in a directory of the host. This is strict, where
    /// loading is lenient: a skill that passes loads in every agent.
    pub fn check(dir: impl AsRef<Path>) -> Vec<String> {
        check::faults_in(dir.as_ref()).unwrap_or_else(|fatal| vec![fatal])
    }

    /// As [`Skill::check`], for the text of a SKILL.md in a directory named `dir_name`.
    pub fn check_text(text: &str, dir_name: &str) -> Vec<String> {
        check::faults(text, dir_name).unwrap_or_else(|fatal| vec![fatal])
    }

    /// The name in its front matter, or else its directory's.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it is for, and when to use it.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Every field of its front matter. None of them grants anything.
    pub fn front_matter(&self) -> &Map<String, Value> {
        &self.front_matter
    }

    /// The Markdown after the front matter.
    pub fn instructions(&self) -> &str {
        &self.instructions
    }

    /// Whether it has `disable-model-invocation: true`. A model is then not told of it, and
    /// `read_skill` refuses it.
    pub fn is_user_only(&self) -> bool {
        self.is_user_only
    }

    /// The SKILL.md that it was loaded from: a path of the host, or of the sandbox that holds it.
    pub fn source(&self) -> &Path {
        &self.file
    }

    pub(crate) fn dir(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    pub(crate) fn components(&self) -> &[PathBuf] {
        &self.components
    }

    fn mount_path(&self) -> String {
        format!("skills/{}", self.name)
    }

    fn mark_if_user_only(&self, mounts: &mut ReadOnlyMounts) -> toolcell_sandbox::Result<()> {
        if self.is_user_only {
            mounts.add_marker(&format!("{USER_ONLY}/{}", self.name))?;
        }
        Ok(())
    }
}

/// The skills that a sandbox has at one moment. Cheap to clone.
#[derive(Clone)]
pub struct Skills {
    found: Arc<Found>,
    /// The read-only mounts of their directories, and of Python's packages.
    pub(crate) mounts: Arc<ReadOnlyMounts>,
}

impl Skills {
    /// Adds to `mounts` the directories of the skills that were found on the host.
    pub(crate) fn on_host(mut found: Found, state: &State, mut mounts: ReadOnlyMounts) -> Self {
        found.mount_each(0, |skill| {
            // A sandbox would resolve the link among its own files, where the target is not.
            if skill.file.is_symlink() {
                let name = skill.file.file_name().unwrap_or_default().to_string_lossy();
                mounts.replace_file(
                    state,
                    &format!("{}/{name}", skill.mount_path()),
                    &skill.file,
                )?;
            }
            skill.mark_if_user_only(&mut mounts)?;
            mounts.add_dir(state, &skill.mount_path(), skill.dir())
        });
        Self { found: found.into(), mounts: mounts.into() }
    }

    /// In the order of their directories. Of two with one name, the first is kept.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Skill> {
        self.found.skills.iter()
    }

    /// The skill of that name. If there is none, the error is [`NotFound`](ErrorKind::NotFound).
    pub fn get(&self, name: &str) -> Result<&Skill> {
        self.iter().find(|skill| skill.name == name).ok_or_else(|| {
            let nearest = suggestion(name, self.iter().map(Skill::name));
            Error::new(
                ErrorKind::NotFound,
                format!("there is no skill named `{name:.100}`{nearest}"),
            )
        })
    }

    /// A line for each skill that was left out, and for each flaw that was overlooked.
    pub fn warnings(&self) -> &[String] {
        &self.found.warnings
    }

    /// Adds the skills that a model may use to the description of `read_skill`, or returns `None` if
    /// there are none. Any other tool is returned as it is. The skills' text is quoted, so that it
    /// can't pass for the host's.
    pub(crate) fn describe(&self, tool: Tool) -> Option<Tool> {
        if tool.name() != READ_SKILL {
            return Some(tool);
        }
        let offered: Vec<_> = self.iter().filter(|skill| !skill.is_user_only).collect();
        let mut list = String::from("\n\nThe skills:");
        for Skill { name, description, .. } in &offered {
            write!(list, "\n- {}: {}", json!(name), json!(description)).ok()?;
        }
        (!offered.is_empty()).then(|| tool.also_described(&list))
    }
}

impl fmt::Debug for Skills {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(Skill::name)).finish()
    }
}

/// Adds to the host's skills those that `sandbox` has now in `dirs`.
pub(crate) async fn in_sandbox(
    on_host: &Skills,
    sandbox: &Sandbox,
    dirs: &[String],
) -> Result<Skills> {
    let mut found = Found::clone(&on_host.found);
    let mut mounts = ReadOnlyMounts::clone(&on_host.mounts);
    let mut transaction = sandbox.begin_read(new_id()).await?;
    for dir in dirs {
        found.search(&mut Tree::Sandbox(&mut transaction.fs), Path::new(dir)).await;
    }
    transaction.fs.check_reached()?;
    found.mount_each(on_host.found.skills.len(), |skill| {
        skill.mark_if_user_only(&mut mounts)?;
        mounts.add_link(&skill.mount_path(), &skill.dir().to_string_lossy())
    });
    Ok(Skills { found: found.into(), mounts: mounts.into() })
}

/// A skill's files, each as its path from `/skills/NAME` and its size. Those beneath a name
/// that starts with a dot are left out.
pub(crate) async fn files_of(
    skills: Skills,
    sandbox: &Sandbox,
    name: &str,
) -> Result<Vec<(String, u64)>> {
    let mut files = Vec::new();
    let mut pending = vec![String::new()];
    let top = skills.get(name)?.mount_path();
    let fs = &mut sandbox.begin_read(new_id()).await?.fs;
    fs.show(skills.mounts);
    while let Some(dir) = pending.pop() {
        for entry in fs.readdir(&format!("/{top}/{dir}")).await? {
            let path = format!("{dir}{}", entry.name);
            match fs.stat(&format!("/{top}/{path}")).await {
                _ if entry.name.starts_with('.') => {}
                _ if entry.file_type == FileType::Directory => pending.push(path + "/"),
                Ok(meta) if meta.file_type == FileType::File => files.push((path, meta.size)),
                _ => {}
            }
        }
    }
    files.sort();
    Ok(files)
}
