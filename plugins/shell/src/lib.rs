//! A non-interactive bash.
