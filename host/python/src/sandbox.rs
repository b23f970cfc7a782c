//! The native half of the Python class `Sandbox`.

use std::{collections::BTreeMap, time::UNIX_EPOCH};

use pyo3::{prelude::*, pybacked::PyBackedBytes};
use serde_json::Value;
use toolcell::{Apply, Call, Exec};

use crate::{
    op::Op,
    process::ProcessLocal,
    store::Store,
    streams,
    values::{self, PyMember, seconds},
};

#[pyclass(frozen)]
pub(crate) struct Sandbox {
    #[pyo3(get)]
    name: String,
    #[pyo3(get)]
    project: String,
    inner: ProcessLocal<toolcell::Sandbox>,
}

impl Sandbox {
    pub(crate) fn new(sandbox: toolcell::Sandbox) -> Self {
        Self {
            name: sandbox.name().into(),
            project: sandbox.project().into(),
            inner: ProcessLocal::new(sandbox),
        }
    }

    fn op<T, F>(&self, work: impl FnOnce(toolcell::Sandbox) -> F) -> PyResult<Op>
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
        F: Future<Output = toolcell::Result<T>> + Send + 'static,
    {
        let sandbox = self.inner.get()?.clone();
        Ok(Op::new(work(sandbox)))
    }
}

#[pymethods]
impl Sandbox {
    fn call(
        &self,
        tool: String,
        arguments: &Bound<'_, PyAny>,
        timeout: Option<f64>,
        member: Option<PyMember>,
        name: Option<String>,
        for_model: bool,
    ) -> PyResult<Op> {
        let mut call = match values::to_value(arguments) {
            Some(Value::String(text)) => Call::from_json(tool, text),
            Some(value) => Call::new(tool, value),
            None => Call::from_json(tool, values::to_json(arguments)?),
        };
        if let Some(name) = name {
            call = call.named(name);
        }
        if let Some(timeout) = timeout {
            call = call.timeout(seconds(timeout)?);
        }
        if let Some(member) = member {
            call = call.member(member.into_member()?);
        }
        if for_model {
            call = call.for_model();
        }
        self.op(|sandbox| async move { sandbox.call(call).await.map(values::output) })
    }

    #[expect(clippy::too_many_arguments, reason = "they are the Python method's keywords")]
    fn exec(
        &self,
        command: String,
        cwd: String,
        env: BTreeMap<String, String>,
        stdin: Option<PyBackedBytes>,
        streams_output: bool,
        timeout: Option<f64>,
        member: Option<PyMember>,
        name: Option<String>,
    ) -> PyResult<Op> {
        let mut exec = Exec::new(command).cwd(cwd);
        exec = match stdin {
            Some(bytes) => exec.stdin(bytes.to_vec()),
            None => exec.stdin_stream(streams::requested_input()),
        };
        if streams_output {
            exec = exec.on_output(streams::output_sender());
        }
        for (name, value) in env {
            exec = exec.env(name, value);
        }
        if let Some(timeout) = timeout {
            exec = exec.timeout(seconds(timeout)?);
        }
        if let Some(member) = member {
            exec = exec.member(member.into_member()?);
        }
        if let Some(name) = name {
            exec = exec.named(name);
        }
        self.op(|sandbox| async move {
            sandbox.exec(exec).await.map(|ran| (ran.exit_code, ran.stdout, ran.stderr))
        })
    }

    fn read(&self, path: String) -> PyResult<Op> {
        self.op(|sandbox| async move { sandbox.read(&path).await })
    }

    fn write(&self, path: String, content: PyBackedBytes) -> PyResult<Op> {
        let content = content.to_vec();
        self.op(|sandbox| async move { sandbox.write(&path, content).await })
    }

    fn tools(&self) -> PyResult<Op> {
        self.op(|sandbox| async move {
            Ok(sandbox.tools().await?.into_iter().map(values::tool).collect::<Vec<_>>())
        })
    }

    fn skills(&self) -> PyResult<Op> {
        self.op(|sandbox| async move { sandbox.skills().await.map(values::skills) })
    }

    fn store(&self, name: String) -> PyResult<Store> {
        Ok(Store::new(self.inner.get()?.store(name)))
    }

    fn log(&self, before: Option<u64>, limit: usize) -> PyResult<Op> {
        let row = |entry: toolcell::Revision| {
            let time = entry.time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
            (entry.id, time, entry.action, entry.arguments, entry.is_snapshot, entry.changed)
        };
        self.op(|sandbox| async move {
            Ok(sandbox.log(before, limit).await?.into_iter().map(row).collect::<Vec<_>>())
        })
    }

    fn snapshot(&self) -> PyResult<Op> {
        self.op(|sandbox| async move { sandbox.snapshot().await })
    }

    fn rewind(&self, revision: u64, force: bool) -> PyResult<Op> {
        self.op(|sandbox| async move {
            if force {
                sandbox.force_rewind(revision).await
            } else {
                sandbox.rewind(revision).await
            }
        })
    }

    fn fork(&self, name: String, revision: Option<u64>) -> PyResult<Op> {
        self.op(|sandbox| async move {
            let fork = match revision {
                Some(revision) => sandbox.fork_at(name, revision).await?,
                None => sandbox.fork(name).await?,
            };
            Ok(Self::new(fork))
        })
    }

    fn diff(&self, since: Option<u64>, until: Option<u64>) -> PyResult<Op> {
        self.op(|sandbox| async move {
            let mut diff = match (since, until) {
                (None, None) => sandbox.diff().await?,
                _ => sandbox.diff_between(since.unwrap_or(0), until).await?,
            };
            let mut changes = Vec::new();
            let mut patch = Vec::new();
            while let Some(file) = diff.next().await? {
                changes.push(values::change(file.change));
                patch.extend(file.patch);
            }
            Ok((changes, patch))
        })
    }

    fn apply(&self, paths: Vec<String>, force: bool, dry_run: bool) -> PyResult<Op> {
        let mut how = Apply::new().force(force).dry_run(dry_run);
        for path in paths {
            how = how.path(path);
        }
        self.op(|sandbox| async move {
            let applied = sandbox.apply(how).await?;
            let changes: Vec<_> = applied.changes.into_iter().map(values::change).collect();
            Ok((changes, applied.notes))
        })
    }

    fn discard(&self, paths: Vec<String>) -> PyResult<Op> {
        self.op(|sandbox| async move { sandbox.discard(paths).await })
    }

    fn remove(&self) -> PyResult<Op> {
        self.op(|sandbox| sandbox.remove())
    }
}
