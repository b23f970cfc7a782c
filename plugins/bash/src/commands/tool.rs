//! `tool`, which calls the agent's other tools.

use bashkit::{Command, CommandContext, CommandStatus, Result, async_trait};
use toolcell_sdk::tools::{self, Content};

use super::{all_input, fail};

const USAGE: &str =
    "usage: tool NAME [JSON | -]   call a tool; with -, its arguments come from stdin
       tool NAME --help       print its description and schema";

pub(super) struct Tool;

#[async_trait]
impl Command for Tool {
    async fn execute(&self, context: CommandContext<'_>) -> Result<CommandStatus> {
        let words = Vec::from_iter(context.args.iter().map(String::as_str));
        let (name, arguments) = match words[..] {
            [] | ["--help" | "-h"] => {
                let names = Vec::from_iter(tools::list().into_iter().map(|tool| tool.name));
                return print(&context, format!("{USAGE}\nThe tools: {}\n", names.join(" "))).await;
            }
            [name, "--help" | "-h"]
                if let Some(tool) = tools::list().iter().find(|tool| tool.name == name) =>
            {
                return print(&context, format!("{}\n\n{}\n", tool.description, tool.input_schema))
                    .await;
            }
            [name] => (name, "{}".into()),
            [name, "-"] => {
                (name, String::from_utf8_lossy(&all_input(&context).await?).into_owned())
            }
            [name, json] => (name, json.into()),
            _ => {
                return fail(&context, 2, format!("put the JSON in single quotes\n{USAGE}")).await;
            }
        };
        let blocks = match tools::call(name, &arguments) {
            Ok(blocks) => blocks,
            Err(error @ tools::Error::NotFound(_)) => return fail(&context, 127, error).await,
            Err(error @ tools::Error::Denied(_)) => return fail(&context, 126, error).await,
            Err(error @ tools::Error::InvalidArguments(_)) => {
                return fail(&context, 2, error).await;
            }
            Err(error) => return fail(&context, 1, error).await,
        };
        let mut in_line = false;
        for block in blocks {
            let bytes = match block {
                Content::Text(text) => text.into_bytes(),
                Content::Json(json) => (json + "\n").into_bytes(),
                Content::File(file) => file.bytes,
                Content::Note(note) => {
                    context.stderr.write_all(format!("note: {note}\n").as_bytes()).await?;
                    continue;
                }
            };
            context.stdout.write_all(if in_line { b"\n" } else { b"" }).await?;
            context.stdout.write_all(&bytes).await?;
            in_line = bytes.last().is_some_and(|last| *last != b'\n');
        }
        Ok(CommandStatus::success())
    }
}

async fn print(context: &CommandContext<'_>, text: String) -> Result<CommandStatus> {
    context.stdout.write_all(text.as_bytes()).await.map(|()| CommandStatus::success())
}
