//! A named call's outcome, as it is stored. This is part of the state's format.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Content, Error, ErrorKind, Output, Result};

#[derive(Serialize, Deserialize)]
enum Outcome<'a> {
    Done(Vec<Block<'a>>),
    Failed(Cow<'a, str>),
}

#[derive(Serialize, Deserialize)]
enum Block<'a> {
    Text(Cow<'a, str>),
    Json(Cow<'a, str>),
    File(Cow<'a, str>, Cow<'a, str>, Cow<'a, [u8]>),
    Note(Cow<'a, str>),
}

pub(crate) fn encode(outcome: Result<&Output, &Error>) -> Vec<u8> {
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
    let outcome = match outcome {
        Ok(output) => Outcome::Done(output.content.iter().map(block).collect()),
        Err(error) => Outcome::Failed(error.to_string().into()),
    };
    postcard::to_stdvec(&outcome).expect("plain data encodes into a Vec without fail")
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Output> {
    let content = |block| match block {
        Block::Text(text) => Content::Text(text.into()),
        Block::Json(json) => Content::Json(json.into()),
        Block::File(name, media_type, bytes) => {
            Content::File { name: name.into(), media_type: media_type.into(), bytes: bytes.into() }
        }
        Block::Note(note) => Content::Note(note.into()),
    };
    match postcard::from_bytes(bytes) {
        Ok(Outcome::Done(blocks)) => Ok(Output::new(blocks.into_iter().map(content).collect())),
        Ok(Outcome::Failed(why)) => Err(Error::new(ErrorKind::Tool, why)),
        Err(error) => Err(toolcell_sandbox::Error::Damaged(format!(
            "a named call's outcome can't be decoded: {error}"
        ))
        .into()),
    }
}
