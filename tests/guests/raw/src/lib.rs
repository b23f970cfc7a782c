//! A guest written without the SDK, free to break the contract.

#![allow(unsafe_code, missing_docs, reason = "generated bindings")]

use exports::toolcell::plugin::handler::{Content, Failure, Guest};
use toolcell::plugin::types::File;

wit_bindgen::generate!({ path: "../../../wit", world: "tool" });

/// The tests overwrite this run of `@` with a description, padded with spaces.
static DESCRIPTION: [u8; 4096] = [b'@'; 4096];

pub struct Raw;

impl Guest for Raw {
    fn describe() -> String {
        let description = String::from_utf8_lossy(std::hint::black_box(&DESCRIPTION));
        match description.trim() {
            "spin" => loop {
                std::hint::spin_loop();
            },
            "read" => format!("{:?}", toolcell::plugin::fs::read("secret")),
            text => text.into(),
        }
    }

    /// Returns its name and arguments, unless the name asks for something worse.
    fn call(name: String, arguments: String) -> Result<Vec<Content>, Failure> {
        Ok(match name.as_str() {
            "bad_json" => vec![Content::Json("{".into())],
            "bad_type" => {
                vec![Content::File(File { name, media_type: "png\r\n".into(), bytes: Vec::new() })]
            }
            "many_notes" => vec![Content::Note(String::new()); 10_000],
            _ => vec![Content::Text(format!("{name} {arguments}"))],
        })
    }
}

#[cfg(target_arch = "wasm32")]
export!(Raw);
