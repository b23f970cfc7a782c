//! The native half of the Python class `Host`.

use std::{collections::BTreeMap, path::PathBuf};

use pyo3::{exceptions::PyValueError, prelude::*, pybacked::PyBackedBytes};
use toolcell::{HostBuilder, MountMode};

use crate::{
    invocation::Function,
    op::Op,
    process::{ProcessLocal, runtime},
    sandbox::Sandbox,
    store::Store,
    values::{self, raise},
};

#[pyclass(frozen)]
pub(crate) struct Host(ProcessLocal<toolcell::Host>);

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

impl Setup {
    fn into_builder(self) -> PyResult<HostBuilder> {
        let mut builder = toolcell::Host::builder();
        if self.in_memory {
            builder = builder.in_memory();
        }
        if let Some(dir) = self.state_dir {
            builder = builder.state_dir(dir);
        }
        if let Some(dir) = self.cache_dir {
            builder = builder.cache_dir(dir);
        }
        if let Some(file) = self.config_file {
            builder = builder.config_file(file);
        }
        if let Some(text) = self.config {
            builder = builder.config(text);
        }
        for file in self.plugins {
            builder = builder.plugin(file);
        }
        for (name, file) in self.commands {
            builder = builder.command(name, file);
        }
        for dir in self.skills {
            builder = builder.skills(dir);
        }
        for grant in self.grants {
            builder = builder.grant(grant);
        }
        for function in self.tools {
            builder = builder.tool(function.into_tool()?);
        }
        Ok(builder)
    }
}

fn parse_mode(text: &str) -> PyResult<MountMode> {
    match text {
        "held" => Ok(MountMode::Held),
        "rw" => Ok(MountMode::ReadWrite),
        "ro" => Ok(MountMode::ReadOnly),
        _ => Err(PyValueError::new_err(format!(r#"mode is "held", "rw" or "ro", not {text:?}"#))),
    }
}

#[pymethods]
impl Host {
    #[staticmethod]
    fn build(setup: Setup) -> PyResult<Op> {
        runtime()?;
        let builder = setup.into_builder()?;
        Ok(Op::new(async { Ok(Self(ProcessLocal::new(builder.build().await?))) }))
    }

    fn warnings(&self) -> PyResult<Vec<String>> {
        let host = self.0.get()?;
        let mut warnings: Vec<_> = host.load_errors().iter().map(ToString::to_string).collect();
        warnings.extend_from_slice(host.skills().warnings());
        Ok(warnings)
    }

    fn tenant(&self, name: &str) -> PyResult<Self> {
        Ok(Self(ProcessLocal::new(self.0.get()?.tenant(name).map_err(raise)?)))
    }

    fn warm(&self) -> PyResult<Op> {
        let host = self.0.get()?.clone();
        Ok(Op::new(async move { host.warm().await }))
    }

    /// Opens the sandbox `name`, or creates a new sandbox if there is no name.
    fn open(
        &self,
        name: Option<String>,
        mount: Option<(PathBuf, String)>,
        project: Option<String>,
        files: Vec<(String, PyBackedBytes)>,
        env: BTreeMap<String, String>,
    ) -> PyResult<Op> {
        let mut builder = self.0.get()?.sandbox();
        if let Some(project) = project {
            builder = builder.project(project);
        }
        if let Some((dir, mode)) = mount {
            builder = builder.mount(dir, parse_mode(&mode)?);
        }
        for (path, bytes) in files {
            builder = builder.file(path, bytes.to_vec());
        }
        for (name, value) in env {
            builder = builder.env(name, value);
        }
        sandbox_op(async move {
            match name {
                Some(name) => builder.name(name).open().await,
                None => builder.create().await,
            }
        })
    }

    fn get(&self, name: String) -> PyResult<Op> {
        sandbox_op(self.0.get()?.sandbox().name(name).get())
    }

    fn sandboxes(&self) -> PyResult<Op> {
        let host = self.0.get()?.clone();
        Ok(Op::new(async move {
            let found = host.sandboxes().await?;
            Ok(found.into_iter().map(Sandbox::new).collect::<Vec<_>>())
        }))
    }

    fn store(&self, py: Python<'_>, name: String, project: String) -> PyResult<Store> {
        let runtime = runtime()?;
        let found = self.0.get()?.sandbox().project(project).store(name);
        Ok(Store::new(py.detach(|| runtime.block_on(found)).map_err(raise)?))
    }

    fn skills(&self) -> PyResult<Vec<values::SkillRow>> {
        Ok(values::skills(self.0.get()?.skills()))
    }
}

fn sandbox_op(
    found: impl Future<Output = toolcell::Result<toolcell::Sandbox>> + Send + 'static,
) -> PyResult<Op> {
    Ok(Op::new(async move { found.await.map(Sandbox::new) }))
}
