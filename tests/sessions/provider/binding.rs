//! Claude's prefix check. A signature records all that came before its thinking block but for
//! other thinking and cache breakpoints, and which thinking block came last.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::super::*;

/// The signature of a thinking block at the start of the answer to `request`.
pub(super) fn sign(request: &Value) -> String {
    let mut prefix = Prefix::new(request);
    blocks(request).for_each(|(role, block)| prefix.add(role, block));
    format!("{}:{}", prefix.hash(), prefix.last_thinking.unwrap_or_default())
}

pub(super) fn check(request: &Value) -> Result<(), String> {
    let mut prefix = Prefix::new(request);
    for (role, block) in blocks(request) {
        if let Some(signature) = block["signature"].as_str() {
            let (own, previous) =
                signature.split_once(':').ok_or("Invalid `signature` in `thinking` block")?;
            // The oldest blocks may be left out.
            let follows = prefix.last_thinking.as_ref().is_none_or(|last| last == previous);
            if own != prefix.hash() || !follows {
                return Err("Invalid `signature` in `thinking` block. The block is bound to a different conversation.".into());
            }
        }
        prefix.add(role, block);
    }
    Ok(())
}

fn blocks(request: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    request["messages"].as_array().into_iter().flatten().flat_map(|message| {
        let blocks = message["content"].as_array().into_iter().flatten();
        blocks.map(|block| (&message["role"], block))
    })
}

struct Prefix {
    hasher: DefaultHasher,
    last_thinking: Option<String>,
}

impl Prefix {
    fn new(request: &Value) -> Self {
        let mut prefix = Self { hasher: DefaultHasher::new(), last_thinking: None };
        for key in ["system", "tools"] {
            request[key]
                .as_array()
                .into_iter()
                .flatten()
                .for_each(|own| prefix.add(&key.into(), own));
        }
        prefix
    }

    fn add(&mut self, role: &Value, block: &Value) {
        if block["type"] == "thinking" {
            self.last_thinking = Some(self.hash());
            return;
        }
        let mut block = block.clone();
        block.as_object_mut().unwrap().shift_remove("cache_control");
        (role.to_string(), block.to_string()).hash(&mut self.hasher);
    }

    fn hash(&self) -> String {
        format!("{:x}", self.hasher.finish())
    }
}
