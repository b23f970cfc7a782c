//! The smallest toolcell plugin.

use toolcell_sdk::tool;

/// Greet someone by name.
#[tool(read_only)]
fn hello(name: String) -> String {
    format!("Hello, {name}!")
}
