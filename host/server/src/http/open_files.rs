//! Keeps `max_connections` within the process's limit on open files.

use std::num::NonZeroU16;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// How many files are set aside for the database, locks, plugins, and the connections that calls and sessions make.
const RESERVED: u64 = 1024;

/// Raises the soft limit as far as `wanted` connections need, and returns how many fit. Those are
/// fewer only if the hard limit is too low.
pub(super) fn make_room(wanted: NonZeroU16) -> NonZeroU16 {
    let Rlimit { current: Some(mut limit), maximum } = getrlimit(Resource::Nofile) else {
        return wanted;
    };
    // A connection that uploads or downloads has a file open too.
    let needed = 2 * u64::from(wanted.get()) + RESERVED;
    let raised = needed.min(maximum.unwrap_or(u64::MAX));
    if raised > limit {
        match setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum }) {
            Ok(()) => limit = raised,
            Err(error) => tracing::warn!("can't raise the limit on open files: {error}"),
        }
    }
    let room = u16::try_from(limit - RESERVED.min(limit / 2)).unwrap_or(u16::MAX);
    let fitting = NonZeroU16::new(room).unwrap_or(NonZeroU16::MIN).min(wanted);
    if fitting < wanted {
        tracing::warn!(
            "the process may open {limit} files, so it accepts {fitting} connections at once and \
             not {wanted} (`max_connections` under [server]); raise `ulimit -Hn` to {needed}"
        );
    }
    fitting
}
