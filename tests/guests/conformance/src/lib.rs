//! The tools that the MCP conformance suite calls.

use std::{thread::sleep, time::Duration};

use toolcell_sdk::{Output, Result, context, tool};

/// Only a file's first bytes, which is all that the suite looks for.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

/// Return text.
#[tool(read_only)]
fn test_simple_text() -> String {
    "This is a simple text response for testing.".into()
}

/// Return an image.
#[tool(read_only)]
fn test_image_content() -> Output {
    Output::new().file("a.png", "image/png", PNG.into())
}

/// Return a sound.
#[tool(read_only)]
fn test_audio_content() -> Output {
    Output::new().file("a.wav", "audio/wav", b"RIFF\x04\0\0\0WAVE".into())
}

/// Return a file that is neither.
#[tool(read_only)]
fn test_embedded_resource() -> Output {
    Output::new().file("a.txt", "text/plain", "This is an embedded resource content.".into())
}

/// Return text, an image and a file.
#[tool(read_only)]
fn test_multiple_content_types() -> Output {
    let output = Output::new().text("Several:").file("a.png", "image/png", PNG.into());
    output.file("a.json", "application/json", "{}".into())
}

/// Fail.
#[tool(read_only)]
fn test_error_handling() -> Result<String> {
    Err("This tool intentionally returns an error for testing".into())
}

/// Report progress three times.
#[tool(read_only)]
fn test_tool_with_progress() -> String {
    for done in [0.0, 50.0, 100.0] {
        context::progress(done, Some(100.0), None);
        sleep(Duration::from_millis(300));
    }
    "Done.".into()
}

/// Log, which goes to the operator and never to the client.
#[tool(read_only)]
fn test_logging_tool() -> String {
    context::log(context::Level::Info, "logged");
    "Done.".into()
}
