//! An embedder's own operation on files, as work for the pipeline.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use toolcell_sandbox::{self as sandbox, Purpose, Sandbox, Usage};

use super::pipeline::{self, Begun, Note, Plan, Request, Work};
use crate::{
    Result,
    call::{Action, CallInfo, CallOptions, Principal, Services, SharedTransaction},
};

/// Describes a file operation.
#[derive(Clone, Copy)]
pub(crate) struct FileOp<'a> {
    /// What the history calls it.
    pub(crate) name: &'static str,
    pub(crate) path: &'a str,
    pub(crate) writes: bool,
    pub(crate) purpose: Purpose,
}

/// Runs `body` in a transaction of its own. It returns its result, and what to add to the tenant's usage.
pub(crate) async fn run_file_op<'a, T: Send + 'a, F>(
    services: &Arc<Services>,
    principal: &Principal,
    sandbox: &Sandbox,
    op: FileOp<'_>,
    body: impl FnOnce(SharedTransaction) -> F + Send + 'a,
) -> Result<T>
where
    F: Future<Output = Result<(T, Usage)>> + Send + 'a,
{
    let mut result = None;
    let slot = &mut result;
    let body: Body<'_> = Box::new(move |transaction| {
        Box::pin(async move {
            let (value, usage) = body(transaction).await?;
            *slot = Some(value);
            Ok(usage)
        })
    });
    let info = CallInfo::new(CallOptions::default());
    let request = Request::new(services, principal, sandbox, &info);
    pipeline::run(request, &mut FileWork { op, body: Some(body) }).await?;
    Ok(result.expect("work without a name succeeds only by running"))
}

type Body<'a> = Box<dyn FnOnce(SharedTransaction) -> BoxFuture<'a, Result<Usage>> + Send + 'a>;

struct FileWork<'op, 'body> {
    op: FileOp<'op>,
    body: Option<Body<'body>>,
}

impl Work for FileWork<'_, '_> {
    fn name(&self) -> &str {
        self.op.name
    }

    fn action(&self) -> Option<Action<'_>> {
        Some(if self.op.writes { Action::WriteFiles } else { Action::ReadFiles })
    }

    fn prepare(&mut self) -> BoxFuture<'_, Result<Plan>> {
        let plan = Plan {
            writes: self.op.writes.into(),
            purpose: Some(self.op.purpose),
            usage: Usage::default(),
        };
        Box::pin(std::future::ready(Ok(plan)))
    }

    fn arguments(&self) -> &str {
        self.op.path
    }

    fn run<'a>(&'a mut self, begun: Begun<'a>) -> BoxFuture<'a, Result<Usage>> {
        let body = self.body.take().expect("the pipeline runs its work once");
        body(begun.transaction.clone())
    }

    /// A file operation has no result to put a note in.
    fn note(&mut self, note: Note) -> Result<()> {
        match note {
            Note::Write(text) => tracing::warn!("{text}"),
            Note::Status(_) => {}
            Note::Unapplied(cause) => {
                return Err(sandbox::Error::PartlyApplied(cause.into()).into());
            }
        }
        Ok(())
    }
}
