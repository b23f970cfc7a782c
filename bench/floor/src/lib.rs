//! The least that a guest can do to read a file: JSON in, one typed import, text out.

#![allow(unsafe_code, missing_docs, reason = "generated bindings")]

wit_bindgen::generate!({ path: "floor.wit" });

#[derive(serde::Deserialize)]
struct Arguments {
    path: String,
}

pub struct Floor;

impl Guest for Floor {
    fn call(arguments: String) -> String {
        let Arguments { path } = serde_json::from_str(&arguments).expect("a path");
        String::from_utf8(read(&path)).expect("text")
    }
}

#[cfg(target_arch = "wasm32")]
export!(Floor);
