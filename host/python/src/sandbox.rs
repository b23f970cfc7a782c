//! `Sandbox`.

use std::{collections::BTreeMap, time::UNIX_EPOCH};

use pyo3::{prelude::*, pybacked::PyBackedBytes};
use serde_json::Value;
use toolcell::{Apply, Call, Exec, Host};

use crate::{
    op::Op,
    process::Owned,
    store::Store,
    values::{self, Rights, seconds},
};

#[pyclass(frozen)]
pub(crate) struct Sandbox {
    #[pyo3(get)]
    name: String,
    #[pyo3(get)]
    project: String,
    handles: Owned<(Host, toolcell::Sandbox)>,
}

impl Sandbox {
    pub(crate) fn new(host: &Host, sandbox: toolcell::Sandbox) -> Self {
        Self {
            name: sandbox.name().into(),
            project: sandbox.project().into(),
            handles: Owned::new((host.clone(), sandbox)),
        }
    }

    fn op<T, F>(&self, work: impl FnOnce(Host, toolcell::Sandbox) -> F) -> PyResult<Op>
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
        F: Future<Output = toolcell::Result<T>> + Send + 'static,
    {
        let (host, sandbox) = self.handles.get()?.clone();
        Ok(Op::new(work(host, sandbox)))
    }
}

#[pymethods]
impl Sandbox {
    fn call(
        &self,
        tool: String,
        arguments: &Bound<'_, PyAny>,
        timeout: Option<f64>,
        member: Option<Rights>,
        name: Option<String>,
        for_model: bool,
    ) -> PyResult<Op> {
        let call = match values::plain(arguments) {
            Some(Value::String(text)) => Call::from_json(tool, text),
            Some(value) => Call::new(tool, value),
            None => Call::from_json(tool, values::to_json(arguments)?),
        };
        let call = name.into_iter().fold(call, Call::named);
        let call = timeout.map(seconds).transpose()?.into_iter().fold(call, Call::timeout);
        let call =
            member.map(Rights::into_member).transpose()?.into_iter().fold(call, Call::member);
        let call = if for_model { call.for_model() } else { call };
        self.op(|host, sandbox| async move {
            Box::pin(host.call(&sandbox, call)).await.map(values::output)
        })
    }

    fn exec(
        &self,
        command: String,
        cwd: String,
        env: BTreeMap<String, String>,
        stdin: PyBackedBytes,
        timeout: Option<f64>,
        member: Option<Rights>,
    ) -> PyResult<Op> {
        let exec = env
            .into_iter()
            .fold(Exec::new(command).cwd(cwd).stdin(stdin.to_vec()), |exec, (name, value)| {
                exec.env(name, value)
            });
        let exec = timeout.map(seconds).transpose()?.into_iter().fold(exec, Exec::timeout);
        let exec =
            member.map(Rights::into_member).transpose()?.into_iter().fold(exec, Exec::member);
        self.op(|_, sandbox| async move {
            sandbox.exec(exec).await.map(|ran| (ran.exit_code, ran.stdout, ran.stderr))
        })
    }

    fn read(&self, path: String) -> PyResult<Op> {
        self.op(|_, sandbox| async move { sandbox.read(&path).await })
    }

    fn write(&self, path: String, content: PyBackedBytes) -> PyResult<Op> {
        let content = content.to_vec();
        self.op(|_, sandbox| async move { sandbox.write(&path, content).await })
    }

    fn tools(&self) -> PyResult<Op> {
        self.op(|_, sandbox| async move {
            Ok(Vec::from_iter(sandbox.tools().await?.into_iter().map(values::tool)))
        })
    }

    fn skills(&self) -> PyResult<Op> {
        self.op(|_, sandbox| async move { sandbox.skills().await.map(values::skills) })
    }

    fn store(&self, name: String) -> PyResult<Store> {
        Ok(Store::new(self.handles.get()?.1.store(name)))
    }

    fn log(&self, before: Option<u64>, limit: usize) -> PyResult<Op> {
        let row = |entry: toolcell::Revision| {
            let time = entry.time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
            (entry.id, time, entry.action, entry.arguments, entry.is_snapshot, entry.changed)
        };
        self.op(|_, sandbox| async move {
            Ok(Vec::from_iter(sandbox.log(before, limit).await?.into_iter().map(row)))
        })
    }

    fn snapshot(&self) -> PyResult<Op> {
        self.op(|_, sandbox| async move { sandbox.snapshot().await })
    }

    fn rewind(&self, revision: u64, force: bool) -> PyResult<Op> {
        self.op(|_, sandbox| async move {
            if force {
                sandbox.force_rewind(revision).await
            } else {
                sandbox.rewind(revision).await
            }
        })
    }

    fn fork(&self, name: String, revision: Option<u64>) -> PyResult<Op> {
        self.op(|host, sandbox| async move {
            let fork = match revision {
                Some(revision) => sandbox.fork_at(name, revision).await?,
                None => sandbox.fork(name).await?,
            };
            Ok(Self::new(&host, fork))
        })
    }

    fn diff(&self, since: Option<u64>, until: Option<u64>) -> PyResult<Op> {
        self.op(|_, sandbox| async move {
            let mut diff = match (since, until) {
                (None, None) => sandbox.diff().await?,
                _ => sandbox.diff_between(since.unwrap_or(0), until).await?,
            };
            let (mut changes, mut patch) = (Vec::new(), Vec::new());
            while let Some(file) = diff.next().await? {
                changes.push(values::change(file.change));
                patch.extend(file.patch);
            }
            Ok((changes, patch))
        })
    }

    fn apply(&self, paths: Vec<String>, force: bool, dry_run: bool) -> PyResult<Op> {
        let how = paths.into_iter().fold(Apply::new().force(force).dry_run(dry_run), Apply::path);
        self.op(|_, sandbox| async move {
            let applied = sandbox.apply(how).await?;
            Ok((Vec::from_iter(applied.changes.into_iter().map(values::change)), applied.notes))
        })
    }

    fn discard(&self, paths: Vec<String>) -> PyResult<Op> {
        self.op(|_, sandbox| async move { sandbox.discard(paths).await })
    }

    fn remove(&self) -> PyResult<Op> {
        self.op(|_, sandbox| sandbox.remove())
    }
}
