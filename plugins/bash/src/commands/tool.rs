//! `tool`, which calls the agent's other tools.

use toolcell_sdk::tools::{self, Content};

use super::io::{Io, Outcome};

const USAGE: &str =
    "usage: tool NAME [JSON | -]   call a tool; with -, its arguments come from stdin
       tool NAME --help       print its description and schema";

pub(super) async fn run(io: Io<'_>) -> Outcome {
    let words = Vec::from_iter(io.args.iter().map(String::as_str));
    let (name, arguments) = match words[..] {
        [] | ["--help" | "-h"] => {
            let names = Vec::from_iter(tools::list().into_iter().map(|tool| tool.name));
            return Ok(io
                .print(format!("{USAGE}\nThe tools: {}\n", names.join(" ")))
                .await
                .map(|()| 0)?);
        }
        [name, "--help" | "-h"] => {
            let tool = tools::list().into_iter().find(|tool| tool.name == name);
            let tool = tool.ok_or(format!("there is no tool named `{name}`; `tool` lists them"))?;
            return Ok(io
                .print(format!("{}\n\n{}\n", tool.description, tool.input_schema))
                .await
                .map(|()| 0)?);
        }
        [name] => (name, "{}".into()),
        [name, "-"] => {
            let json = String::from_utf8(io.read("-").await?);
            (name, json.map_err(|_| "stdin is not UTF-8, which JSON must be".to_owned())?)
        }
        [name, json] => (name, json.into()),
        _ => return Err(format!("put the JSON in single quotes\n{USAGE}").into()),
    };
    let (code, why) = match tools::call(name, &arguments) {
        Ok(blocks) => return print(io, blocks).await,
        Err(tools::Error::NotFound(why)) => (127, why),
        Err(tools::Error::Denied(why)) => (126, why),
        Err(tools::Error::InvalidArguments(why)) => (2, why),
        Err(tools::Error::Failed(why) | tools::Error::Other(why)) => (1, why),
    };
    Ok(io.warn(why).await.map(|()| code)?)
}

/// The data goes to stdout, each block starting a line, and the notes to stderr.
async fn print(io: Io<'_>, blocks: Vec<Content>) -> Outcome {
    let mut in_line = false;
    for block in blocks {
        let bytes = match block {
            Content::Text(text) => text.into_bytes(),
            Content::Json(json) => (json + "\n").into_bytes(),
            Content::File(file) => file.bytes,
            Content::Note(note) => {
                io.warn(note).await?;
                continue;
            }
        };
        io.print(if in_line { "\n" } else { "" }).await?;
        io.print(&bytes).await?;
        in_line = bytes.last().is_some_and(|last| *last != b'\n');
    }
    Ok(0)
}
