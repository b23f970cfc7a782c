//! A call of a tool, as work for the pipeline.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Deserialize;
use toolcell_sandbox::{Purpose, Sandbox, Usage};

use super::{
    instance, named,
    pipeline::{self, Begun, NamedWork, Note, Plan, Request, Work, Writes},
};
use crate::{
    Error, Result,
    call::{
        Action, Call, CallContext, CallInfo, Caller, Principal, Services, bytes_in, bytes_out,
        find_tool, fit_for_model,
    },
    plugin::{SHELL, Tool},
    tool::{Arguments, Content, Output},
    wasm::Limiter,
};

/// Finds the tool, runs it, and fits its result to a model if the call asks for that.
pub(crate) async fn call_tool(
    services: &Arc<Services>,
    principal: &Principal,
    sandbox: &Sandbox,
    call: Call,
) -> Result<Output> {
    let for_model = call.for_model;
    let is_repeated = call.options.name.is_some() || call.options.session.is_some();
    let result = run(services, principal, sandbox, call).await;
    if !for_model {
        return result;
    }
    Box::pin(fit_for_model(services, &principal.tenant, result, is_repeated)).await
}

async fn run(
    services: &Arc<Services>,
    principal: &Principal,
    sandbox: &Sandbox,
    call: Call,
) -> Result<Output> {
    let Call { tool: name, found, arguments, mut options, .. } = call;
    let principal = principal.for_call(options.member.take())?;
    let tool = match found.or_else(|| services.tool(&name)) {
        Some(tool) => tool,
        None => {
            let caller = Caller::fetch(services, &principal).await?;
            Box::pin(find_tool(services, &caller, options.more_tools.as_deref(), &name)).await?
        }
    };
    let mut work = ToolCall {
        services,
        tool,
        unchecked: Some(arguments),
        arguments: String::new(),
        is_recorded: options.recording.is_some(),
        output: Output::default(),
    };
    let info = CallInfo::new(options);
    pipeline::run(Request::new(services, &principal, sandbox, &info), &mut work).await?;
    Ok(work.output)
}

struct ToolCall<'a> {
    services: &'a Services,
    tool: Tool,
    /// The arguments as they were given, until `prepare` has checked them.
    unchecked: Option<Arguments>,
    /// The arguments as the tool gets them.
    arguments: String,
    /// A recording needs one revision to start from, and one run.
    is_recorded: bool,
    output: Output,
}

impl Work for ToolCall<'_> {
    fn name(&self) -> &str {
        self.tool.name()
    }

    fn action(&self) -> Option<Action<'_>> {
        Some(Action::CallTool(self.tool.name()))
    }

    fn uses_stores(&self) -> bool {
        !self.tool.0.grantee.requests.stores.is_empty()
            || !self.tool.0.grantee.requests.tools.is_empty()
    }

    fn prepare(&mut self) -> BoxFuture<'_, Result<Plan>> {
        Box::pin(async move {
            if let Some(arguments) = self.unchecked.take() {
                self.arguments = self.tool.check(arguments, self.services.limits())?;
            }
            self.services.runner.ready(&self.tool.0.plugin).await?;
            let writes = if self.tool.plugin() == SHELL && !self.is_recorded {
                Writes::Perhaps
            } else {
                (!self.tool.is_read_only()).into()
            };
            Ok(Plan {
                writes,
                purpose: Some(purpose_of(&self.tool, &self.arguments)),
                usage: Usage { calls: 1, ..bytes_in(self.arguments.len()) },
            })
        })
    }

    fn arguments(&self) -> &str {
        &self.arguments
    }

    fn run<'a>(&'a mut self, begun: Begun<'a>) -> BoxFuture<'a, Result<Usage>> {
        Box::pin(async move {
            let options = &begun.request.info.options;
            let plugin = &self.tool.0.plugin;
            let timeout = plugin.timeout_or(options.timeout);
            let limiter = Limiter::new(plugin.memory.clone());
            let context = CallContext::new(&begun, self.tool.clone());

            if let Some(recording) = &options.recording {
                recording.begin(&mut *begun.transaction.borrow()?, &self.arguments);
            }
            let runner = &self.services.runner;
            let result =
                instance::run_tool(runner, context, &self.arguments, &timeout, limiter).await;
            if let Some(recording) = &options.recording {
                begun.transaction.finish().await?;
                Box::pin(recording.end(&mut *begun.transaction.borrow()?, result.as_ref().ok()))
                    .await;
            }
            self.output = result?;
            Ok(bytes_out(self.output.size()))
        })
    }

    fn texts(&self) -> Vec<&[u8]> {
        let texts = self.output.content.iter().filter_map(|content| match content {
            Content::Text(text) => Some(text.as_bytes()),
            _ => None,
        });
        texts.collect()
    }

    fn note(&mut self, note: Note) -> Result<()> {
        self.output.content.push(Content::Note(match note {
            Note::Write(text) | Note::Status(text) => text,
            Note::Unapplied(why) => format!(
                "The change is saved, but has not all reached the host's directory: {why}. The next write tries again."
            ),
        }));
        Ok(())
    }

    fn not_committed(&self, error: Error) -> Error {
        let error = error.uncommitted(format_args!("`{}`", self.tool.name()));
        if self.tool.plugin() != SHELL {
            return error;
        }
        error.quoting_output((self.output.text().into(), Vec::new()))
    }

    fn as_named(&mut self) -> Option<&mut dyn NamedWork> {
        Some(self)
    }
}

impl NamedWork for ToolCall<'_> {
    fn fingerprint(&self) -> String {
        self.arguments.clone()
    }

    fn encode_result(&self) -> Vec<u8> {
        named::encode_output(&self.output)
    }

    fn restore_result(&mut self, stored: &[u8]) -> Result<()> {
        self.output = named::decode_output(stored)?;
        Ok(())
    }
}

/// What it means for the client that this tool reads a file.
fn purpose_of(tool: &Tool, arguments: &str) -> Purpose {
    match tool.name() {
        // A part of a file may leave out the very lines that the user has changed.
        "read_file" if !reads_part(arguments) => Purpose::Show,
        "grep" | "write_file" => Purpose::Inspect,
        _ => Purpose::Work,
    }
}

/// Whether these arguments make `read_file` read less than all of a file.
fn reads_part(arguments: &str) -> bool {
    #[derive(Deserialize)]
    struct Part {
        start_line: Option<u64>,
        end_line: Option<u64>,
        offset: Option<u64>,
        limit: Option<u64>,
    }

    // Most calls have a path and nothing else, and need not be parsed.
    arguments.contains(',')
        && serde_json::from_str(arguments).is_ok_and(|part: Part| {
            part.start_line > Some(1)
                || part.offset > Some(0)
                || part.end_line.or(part.limit).is_some()
        })
}
