//! Tools that use every capability, and tools that misbehave.

mod misbehave;
mod script;
