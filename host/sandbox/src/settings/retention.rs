//! How long a sandbox and its history last.
//!
//! Each sandbox stores its own retention, since processes with different configs share a state
//! directory and any of them may be the one that tidies.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::util::{millis, now_ms};

/// The keys under `[sandbox]`, as far as a config sets them or a sandbox has stored them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retention {
    /// How many of a sandbox's newest revisions are kept, beside its first and its snapshots.
    pub keep_revisions: Option<u64>,
    /// How long a revision is kept once the next has been made.
    pub keep_for: Option<Duration>,
    /// How long a sandbox may go unused before it is removed.
    pub expire_after: Option<Duration>,
}

/// Why a round of tidying runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    /// It was due, in whichever process had the state open.
    Due,
    /// Somebody has asked for it.
    Asked,
}

impl Retention {
    /// What a new sandbox stores where the config sets nothing.
    pub const DEFAULT: Self = Self {
        keep_revisions: Some(1000),
        keep_for: Some(Duration::from_hours(30 * 24)),
        expire_after: None,
    };

    /// Takes each key from `self` if it is set there, and else from `other`.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self {
            keep_revisions: self.keep_revisions.or(other.keep_revisions),
            keep_for: self.keep_for.or(other.keep_for),
            expire_after: self.expire_after.or(other.expire_after),
        }
    }

    /// The retention that a process with `config` applies to a sandbox that has stored `self`.
    /// `None` stands for no limit.
    ///
    /// A config can lengthen what is stored, but never shortens it. It stands in for a key that is
    /// not stored only when tidying was asked for. Nothing expires unless the config says so too.
    pub(crate) fn in_force(self, config: Self, occasion: Occasion) -> Self {
        let own = if occasion == Occasion::Asked { self.or(config) } else { self };
        Self {
            keep_revisions: own.keep_revisions.and(own.keep_revisions.max(config.keep_revisions)),
            keep_for: own.keep_for.and(own.keep_for.max(config.keep_for)),
            expire_after: own.expire_after.zip(config.expire_after).map(|(own, set)| own.max(set)),
        }
    }

    /// How many milliseconds a sandbox's stored time of last use may be behind, so that reading it
    /// seldom has to write.
    pub fn use_lag(self) -> i64 {
        millis(Duration::from_hours(1).min(self.expire_after.unwrap_or(Duration::MAX) / 10))
    }

    /// A sandbox has expired if its stored time of last use is before this.
    pub fn idle_before(self) -> Option<i64> {
        Some((now_ms() - self.use_lag()).saturating_sub(millis(self.expire_after?)))
    }

    /// The JSON that is stored.
    pub(crate) fn to_json(self) -> String {
        serde_json::json!(self).to_string()
    }

    /// Reads the stored JSON. If it is missing or can't be read, nothing is ever removed.
    pub(crate) fn from_json(text: Option<String>) -> Self {
        text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }
}
