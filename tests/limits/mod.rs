//! Limits that show through the binary, each at it and just past it. The runtime's own tests have
//! the limits of a call. The server's, the sessions' and Telegram's are in their directories.

mod guests;
mod runs;
mod shell;

use crate::support::*;
