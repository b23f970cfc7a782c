//! A named call's outcome, as it is stored. This is part of the state's format.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use toolcell_sandbox::{Recorded, Sandbox};

use super::{Principal, Services, ownership::stored_call_name};
use crate::{
    Error, ErrorKind, Result,
    tool::{Content, ExecOutput, Output},
};

#[derive(Serialize, Deserialize)]
enum Outcome<'a> {
    Done(Vec<Block<'a>>),
    Failed(Cow<'a, str>),
    Exited { code: u8, stdout: Cow<'a, [u8]>, stderr: Cow<'a, [u8]>, notes: Cow<'a, [String]> },
}

#[derive(Serialize, Deserialize)]
enum Block<'a> {
    Text(Cow<'a, str>),
    Json(Cow<'a, str>),
    File(Cow<'a, str>, Cow<'a, str>, Cow<'a, [u8]>),
    Note(Cow<'a, str>),
}

pub(super) fn encode_output(output: &Output) -> Vec<u8> {
    fn block(content: &Content) -> Block<'_> {
        match content {
            Content::Text(text) => Block::Text(text.into()),
            Content::Json(json) => Block::Json(json.into()),
            Content::File { name, media_type, bytes } => {
                Block::File(name.into(), media_type.into(), bytes.into())
            }
            Content::Note(note) => Block::Note(note.into()),
        }
    }
    encode(&Outcome::Done(output.content.iter().map(block).collect()))
}

pub(super) fn encode_exit(output: &ExecOutput) -> Vec<u8> {
    encode(&Outcome::Exited {
        code: output.exit_code,
        stdout: Cow::Borrowed(&output.stdout),
        stderr: Cow::Borrowed(&output.stderr),
        notes: Cow::Borrowed(&output.notes),
    })
}

pub(super) fn encode_failure(error: &Error) -> Vec<u8> {
    encode(&Outcome::Failed(error.to_string().into()))
}

fn encode(outcome: &Outcome<'_>) -> Vec<u8> {
    postcard::to_stdvec(outcome).expect("plain data encodes into a Vec without fail")
}

pub(super) fn decode_output(bytes: &[u8]) -> Result<Output> {
    let content = |block| match block {
        Block::Text(text) => Content::Text(text.into()),
        Block::Json(json) => Content::Json(json.into()),
        Block::File(name, media_type, bytes) => {
            Content::File { name: name.into(), media_type: media_type.into(), bytes: bytes.into() }
        }
        Block::Note(note) => Content::Note(note.into()),
    };
    match decode(bytes)? {
        Outcome::Done(blocks) => Ok(Output::new(blocks.into_iter().map(content).collect())),
        _ => Err(Error::invalid("that name was given to a command, and not to a call of a tool")),
    }
}

pub(super) fn decode_exit(bytes: &[u8]) -> Result<ExecOutput> {
    match decode(bytes)? {
        Outcome::Exited { code, stdout, stderr, notes } => Ok(ExecOutput {
            exit_code: code,
            stdout: stdout.into(),
            stderr: stderr.into(),
            notes: notes.into(),
        }),
        _ => Err(Error::invalid("that name was given to a call of a tool, and not to a command")),
    }
}

/// A stored failure comes back as the error that it was.
fn decode(bytes: &[u8]) -> Result<Outcome<'_>> {
    match postcard::from_bytes(bytes) {
        Ok(Outcome::Failed(why)) => Err(Error::new(ErrorKind::Tool, why)),
        Ok(outcome) => Ok(outcome),
        Err(error) => {
            let why = format!("a named call's outcome can't be decoded: {error}");
            Err(toolcell_sandbox::Error::Damaged(why).into())
        }
    }
}

/// The stored outcome of an earlier attempt. One that began and never finished is an error.
pub(super) fn finished(recorded: Option<Recorded>) -> Result<Option<Vec<u8>>> {
    match recorded {
        None => Ok(None),
        Some(Recorded::Finished(outcome)) => Ok(Some(outcome)),
        Some(Recorded::Started) => Err(Error::new(
            ErrorKind::Interrupted,
            "this call was interrupted after it had begun to use the network or write to a store's backend, \
             so it is not run again; its files are unchanged, but check what it may have done elsewhere",
        )),
    }
}

/// What the named call of a tool has left, without making it.
pub(crate) async fn recall(
    services: &Services,
    principal: &Principal,
    sandbox: &Sandbox,
    name: &str,
) -> Result<Option<Output>> {
    let name = stored_call_name(services, principal, sandbox, name).await?;
    finished(sandbox.recall(&name).await?)?.map(|stored| decode_output(&stored)).transpose()
}
