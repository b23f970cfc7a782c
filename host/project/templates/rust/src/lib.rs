use serde::Serialize;
use toolcell_sdk::{Json, Result, fs, store, store::Condition, tool};

#[derive(Serialize)]
struct Count {
    words: usize,
    total: usize,
}

/// Count the words of a text file, and add them to the project's running total.
#[tool(files = "read", stores = ["memory"])]
fn count_words(
    /// The file, relative to the workspace.
    path: String,
) -> Result<Json<Count>> {
    let words = String::from_utf8(fs::read(&path)?)?.split_whitespace().count();
    let before = store::get("memory", "words_counted")?;
    let total = words + before.map_or(Ok(0), |entry| entry.value.parse())?;
    store::put("memory", "words_counted", &total.to_string(), &Condition::Always)?;
    Ok(Json(Count { words, total }))
}
