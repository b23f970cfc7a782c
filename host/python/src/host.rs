//! `Host`.

use std::{collections::BTreeMap, path::PathBuf};

use pyo3::{exceptions::PyValueError, prelude::*, pybacked::PyBackedBytes};
use toolcell::{HostBuilder, MountMode, SandboxBuilder};

use crate::{
    invocation::Function,
    op::Op,
    process::{Owned, runtime},
    sandbox::Sandbox,
    store::Store,
    values::{self, raise},
};

#[pyclass(frozen)]
pub(crate) struct Host(Owned<toolcell::Host>);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Setup {
    state_dir: Option<PathBuf>,
    cache_dir: Option<PathBuf>,
    in_memory: bool,
    config_file: Option<PathBuf>,
    config: Option<String>,
    plugins: Vec<PathBuf>,
    commands: BTreeMap<String, PathBuf>,
    skills: Vec<PathBuf>,
    grants: Vec<String>,
    tools: Vec<Function>,
}

#[pymethods]
impl Host {
    #[staticmethod]
    fn build(setup: Setup) -> PyResult<Op> {
        runtime()?;
        let builder = if setup.in_memory {
            toolcell::Host::builder().in_memory()
        } else {
            toolcell::Host::builder()
        };
        let builder = setup.state_dir.into_iter().fold(builder, HostBuilder::state_dir);
        let builder = setup.cache_dir.into_iter().fold(builder, HostBuilder::cache_dir);
        let builder = setup.config_file.into_iter().fold(builder, HostBuilder::config_file);
        let builder = setup.config.into_iter().fold(builder, HostBuilder::config);
        let builder = setup.plugins.into_iter().fold(builder, HostBuilder::plugin);
        let builder = setup
            .commands
            .into_iter()
            .fold(builder, |builder, (name, file)| builder.command(name, file));
        let builder = setup.skills.into_iter().fold(builder, HostBuilder::skills);
        let builder = setup.grants.into_iter().fold(builder, HostBuilder::grant);
        let builder = setup.tools.into_iter().try_fold(builder, |builder, function| {
            function.into_tool().map(|tool| builder.tool(tool))
        })?;
        Ok(Op::new(async { Ok(Self(Owned::new(builder.build().await?))) }))
    }

    fn warnings(&self) -> PyResult<Vec<String>> {
        let host = self.0.get()?;
        Ok(host
            .load_errors()
            .iter()
            .map(ToString::to_string)
            .chain(host.skills().warnings().to_vec())
            .collect())
    }

    fn tenant(&self, name: &str) -> PyResult<Self> {
        Ok(Self(Owned::new(self.0.get()?.tenant(name).map_err(raise)?)))
    }

    fn warm(&self) -> PyResult<Op> {
        let host = self.0.get()?.clone();
        Ok(Op::new(async move { host.warm().await }))
    }

    /// Without a name it makes a new one.
    fn open(
        &self,
        name: Option<String>,
        mount: Option<(PathBuf, String)>,
        project: Option<String>,
        files: Vec<(String, PyBackedBytes)>,
        env: BTreeMap<String, String>,
    ) -> PyResult<Op> {
        let mut builder =
            project.into_iter().fold(self.0.get()?.sandbox(), SandboxBuilder::project);
        if let Some((dir, mode)) = mount {
            let known = [MountMode::Held, MountMode::ReadWrite, MountMode::ReadOnly]
                .into_iter()
                .find(|known| known.to_string() == mode);
            let unknown =
                || PyValueError::new_err(format!(r#"mode is "held", "rw" or "ro", not {mode:?}"#));
            builder = builder.mount(dir, known.ok_or_else(unknown)?);
        }
        let builder = files
            .into_iter()
            .fold(builder, |builder, (path, bytes)| builder.file(path, bytes.to_vec()));
        let builder =
            env.into_iter().fold(builder, |builder, (name, value)| builder.env(name, value));
        self.sandbox_op(async move {
            match name {
                Some(name) => builder.name(name).open().await,
                None => builder.create().await,
            }
        })
    }

    fn get(&self, name: String) -> PyResult<Op> {
        self.sandbox_op(self.0.get()?.sandbox().name(name).get())
    }

    fn sandboxes(&self) -> PyResult<Op> {
        let host = self.0.get()?.clone();
        Ok(Op::new(async move {
            Ok(Vec::from_iter(
                host.sandboxes().await?.into_iter().map(|found| Sandbox::new(&host, found)),
            ))
        }))
    }

    fn store(&self, py: Python<'_>, name: String, project: String) -> PyResult<Store> {
        let (runtime, found) = (runtime()?, self.0.get()?.sandbox().project(project).store(name));
        Ok(Store::new(py.detach(|| runtime.block_on(found)).map_err(raise)?))
    }

    fn skills(&self) -> PyResult<Vec<values::SkillRow>> {
        Ok(values::skills(self.0.get()?.skills()))
    }
}

impl Host {
    fn sandbox_op(
        &self,
        found: impl Future<Output = toolcell::Result<toolcell::Sandbox>> + Send + 'static,
    ) -> PyResult<Op> {
        let host = self.0.get()?.clone();
        Ok(Op::new(async move { Ok(Sandbox::new(&host, found.await?)) }))
    }
}
