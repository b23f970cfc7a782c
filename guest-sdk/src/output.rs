//! What a tool returns.

use serde::Serialize;

use crate::{
    Error, Result,
    bindings::toolcell::plugin::types::{Content, File},
};

/// A result of several blocks.
///
/// ```
/// # use toolcell_sdk::Output;
/// let output = Output::new().text("the first 200 rows").note("Read on with offset=200.");
/// ```
#[derive(Debug, Default)]
#[must_use]
pub struct Output(pub(crate) Vec<Content>);

impl Output {
    /// A result with nothing in it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds text.
    pub fn text(self, text: impl Into<String>) -> Self {
        self.with(Content::Text(text.into()))
    }

    /// Adds a value as JSON.
    pub fn json(self, value: &impl Serialize) -> Result<Self> {
        Ok(self.with(Content::Json(serde_json::to_string(value)?)))
    }

    /// Adds a file, with a media type such as `image/png`. A model sees an image as an image.
    pub fn file(
        self,
        name: impl Into<String>,
        media_type: impl Into<String>,
        bytes: Vec<u8>,
    ) -> Self {
        self.with(Content::File(File { name: name.into(), media_type: media_type.into(), bytes }))
    }

    /// Adds a remark about the data, which a program that reads the result can leave out.
    pub fn note(self, note: impl Into<String>) -> Self {
        self.with(Content::Note(note.into()))
    }

    fn with(mut self, content: Content) -> Self {
        self.0.push(content);
        self
    }
}

/// Returns a value as JSON.
#[derive(Debug)]
pub struct Json<T>(pub T);

/// What a tool's function may return: text, [`Json`], an [`Output`], nothing, or a `Result` of one.
#[diagnostic::on_unimplemented(
    message = "a tool can't return `{Self}`",
    note = "return a `String`, a `Json(value)`, an `Output`, or a `Result` of one of them"
)]
pub trait IntoOutput {
    /// An error fails the call, and rolls back its writes.
    fn into_output(self) -> Result<Output>;
}

impl IntoOutput for Output {
    fn into_output(self) -> Result<Output> {
        Ok(self)
    }
}

impl IntoOutput for () {
    fn into_output(self) -> Result<Output> {
        Ok(Output::new())
    }
}

impl IntoOutput for String {
    fn into_output(self) -> Result<Output> {
        Ok(Output::new().text(self))
    }
}

impl IntoOutput for &str {
    fn into_output(self) -> Result<Output> {
        Ok(Output::new().text(self))
    }
}

impl<T: Serialize> IntoOutput for Json<T> {
    fn into_output(self) -> Result<Output> {
        Output::new().json(&self.0)
    }
}

impl<T: IntoOutput, E: Into<Error>> IntoOutput for Result<T, E> {
    fn into_output(self) -> Result<Output> {
        self.map_err(Into::into)?.into_output()
    }
}
