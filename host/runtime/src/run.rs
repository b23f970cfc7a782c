//! One call, from its arguments to its commit.

use std::sync::Arc;

use futures_util::future::OptionFuture;
use serde::Deserialize;
use tokio::sync::Semaphore;
use toolcell_sandbox::{CallName, Label, Purpose, Recorded, Used};

use crate::{
    Call, Content, Error, ErrorKind, Host, Output, Result, Sandbox, Tool,
    engine::Limiter,
    grant::Grant,
    lent::{Lent, SharedTransaction},
    outcome,
    plugin::Keyed,
    preview,
    sandbox::client_of,
};

impl Host {
    /// Runs a tool in a fresh instance, as one transaction on `sandbox`.
    ///
    /// `Ok` means that all its file and store writes are committed; `Err`, that none is. Read-only
    /// tools run side by side, and writing ones take turns on a sandbox in the order they came.
    ///
    /// To cancel the call, drop the future. Once the commit has begun it goes on to its end, so a
    /// caller who must know whether it did should [name](Call::named) the call.
    pub async fn call(&self, sandbox: &Sandbox, call: Call) -> Result<Output> {
        let (for_model, is_repeated) =
            (call.for_model, call.name.is_some() || call.origin.session.is_some());
        let result = self.run(sandbox, call).await;
        if for_model { self.fit_for_model(result, is_repeated).await } else { result }
    }

    pub(crate) async fn fit_for_model(
        &self,
        result: Result<Output>,
        is_repeated: bool,
    ) -> Result<Output> {
        let threshold = self.shared.engine.limits().spill_threshold.0 as usize;
        Box::pin(preview::fit(
            result,
            || self.shared.state.spills(&self.tenant),
            threshold,
            is_repeated,
        ))
        .await
    }

    async fn run(&self, sandbox: &Sandbox, call: Call) -> Result<Output> {
        let Call { tool, found, only, arguments, name, member, tenancy, timeout, origin, .. } =
            call;
        self.check_own(sandbox)?;
        if tenancy.is_none() {
            self.shared.state.fetch_account(&self.tenant).await?;
        }
        let engine = &self.shared.engine;
        let tool = match found {
            Some(found) => found,
            None => self.find_for(&origin, &tool).await?,
        };
        let tenancy = tenancy.map_or_else(|| self.find_tenancy(), |known| Ok(Some(known)))?;
        let (plugin, mut grant) =
            (&tool.0.plugin, Grant::new(tool.clone(), tenancy.clone(), member)?);
        grant.only = only;
        grant.is_replay = origin.tape.as_ref().is_some_and(|tape| tape.is_replay);
        let arguments = tool.check(arguments, engine.limits())?;

        // Before the transaction, so that a compilation keeps nobody else waiting.
        engine.ready(plugin).await?;
        let name = match name {
            Some(name) => Some(sandbox.inner.name_call(&name, tool.name(), &arguments).await?),
            None => None,
        };
        let origin = Arc::new(origin);
        let mut transaction = sandbox.begin_as(name.as_ref(), tool.is_read_only(), &origin).await?;
        let client = origin.session.as_deref().map(client_of);
        sandbox.inner.watch(&mut transaction, client.as_deref(), purpose_of(&tool, &arguments));
        let transaction = SharedTransaction::new(transaction);
        if let Some(recorded) = replay(name.as_ref()).await? {
            return Ok(recorded);
        }

        let _slot = OptionFuture::from(call.slots.as_deref().map(Semaphore::acquire)).await;
        let lent = Lent { name: name.clone(), ..Lent::new(grant, sandbox, &transaction, &origin) };
        let (timeout, limiter) =
            (Keyed::timeout(timeout, plugin), Limiter::new(plugin.memory.clone()));
        if let Some(tape) = &origin.tape {
            tape.begin(&mut *transaction.borrow()?, &arguments);
        }
        let count = |used| self.count_for(tenancy.as_deref(), used);
        count(Used { calls: 1, bytes_in: arguments.len() as u64, ..Used::default() });
        let result = engine.call(lent, &arguments, &timeout, limiter).await;
        count(Used {
            bytes_out: result.as_ref().map_or(0, Output::size) as u64,
            ..Used::default()
        });
        if let Some(tape) = &origin.tape {
            Box::pin(tape.end(&mut *transaction.borrow()?, result.as_ref().ok())).await;
        }
        let texts = result.as_ref().map(texts_of).unwrap_or_default();
        transaction.borrow()?.remember_reads(&texts).await?;
        let mut output = match (result, &name) {
            (Err(error), Some(name)) if error.kind() == ErrorKind::Tool => {
                name.finish(outcome::encode(Err(&error))).await?;
                return Err(error);
            }
            (result, _) => result?,
        };
        let mut transaction = transaction.take_back()?;
        let uncommitted = |error| Error::from(error).uncommitted(format_args!("`{}`", tool.name()));
        if !tool.is_read_only() {
            let merged = transaction.rebase(&texts_of(&output)).await.map_err(uncommitted)?;
            output.content.extend(merged.into_iter().map(Content::Note));
        }
        if let Some(paths) = transaction.fs.stale_reads() {
            output.content.push(Content::Note(format!(
                "The host's copy of {paths} has changed since the sandbox changed it. You are seeing the sandbox's; \
                 the two are merged when the user applies your changes."
            )));
        }
        if name.is_none() && !transaction.is_dirty() {
            return Ok(output);
        }

        if transaction.holds_changes() {
            output.content.push(Content::Note(format!(
                "The change is held in the sandbox: these tools see it, but programs on the host won't until \
                 the user runs `toolcell sandbox apply {}`.",
                sandbox.name()
            )));
        }
        let outcome = name.clone().map(|name| (name, outcome::encode(Ok(&output))));
        match Box::pin(transaction.commit(Label::new(tool.name(), &arguments), outcome)).await {
            Ok(committed) => {
                committed.check_none_dropped()?;
                output.content.extend(committed.notes.into_iter().map(Content::Note));
                let late = |why| {
                    format!(
                        "The change is saved, but has not all reached the host's directory: {why}. The next write tries again."
                    )
                };
                output.content.extend(committed.unapplied.map(late).map(Content::Note));
                Ok(output)
            }
            // Another process may have finished a call of the same name first.
            Err(error) => replay(name.as_ref()).await?.ok_or_else(|| uncommitted(error)),
        }
    }
}

/// What it means for the client that this tool reads a file.
fn purpose_of(tool: &Tool, arguments: &str) -> Purpose {
    match tool.name() {
        // A part of a file may leave out the very lines that the user has changed.
        "read_file" if !Part::is_in(arguments) => Purpose::Show,
        "grep" | "write_file" => Purpose::Inspect,
        _ => Purpose::Work,
    }
}

/// The arguments with which `read_file` reads less than all of a file.
#[derive(Deserialize)]
struct Part {
    start_line: Option<u64>,
    end_line: Option<u64>,
    offset: Option<u64>,
    limit: Option<u64>,
}

impl Part {
    fn is_in(arguments: &str) -> bool {
        // Most have a path and nothing else, and need not be parsed.
        arguments.contains(',')
            && serde_json::from_str(arguments).is_ok_and(|part: Self| {
                part.start_line > Some(1)
                    || part.offset > Some(0)
                    || part.end_line.or(part.limit).is_some()
            })
    }
}

fn texts_of(output: &Output) -> Vec<&[u8]> {
    let texts = output.content.iter().filter_map(|content| match content {
        Content::Text(text) => Some(text.as_bytes()),
        _ => None,
    });
    texts.collect()
}

/// The outcome that an earlier call of this name left, if there was one.
async fn replay(name: Option<&CallName>) -> Result<Option<Output>> {
    match name {
        Some(name) => conclude(name.recorded().await?),
        None => Ok(None),
    }
}

pub(crate) fn conclude(recorded: Option<Recorded>) -> Result<Option<Output>> {
    match recorded {
        None => Ok(None),
        Some(Recorded::Finished(outcome)) => outcome::decode(&outcome).map(Some),
        Some(Recorded::Started) => Err(Error::new(
            ErrorKind::Interrupted,
            "this call was interrupted after it had begun to use the network or write to a store's backend, \
             so it is not run again; its files are unchanged, but check what it may have done elsewhere",
        )),
    }
}
