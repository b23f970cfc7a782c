//! Write a store's backend as one trait. wit/backend.wit has the contract, and
//! `toolcell store check` holds a backend to it.
//!
//! ```
//! use toolcell_sdk::backend::{Backend, Entry, Error, Page, Result, Scope, Write};
//!
//! struct Empty;
//!
//! impl Backend for Empty {
//!     fn open() -> Result<Self> {
//!         Ok(Self)
//!     }
//!
//!     fn get(&mut self, _: &Scope, _key: &str) -> Result<Option<Entry>> {
//!         Ok(None)
//!     }
//!
//!     fn list(&mut self, _: &Scope, _prefix: &str, _after: Option<&str>, _limit: usize) -> Result<Page> {
//!         Ok(Page { entries: Vec::new(), more: false })
//!     }
//!
//!     fn apply(&mut self, _: &Scope, _writes: Vec<Write>) -> Result<()> {
//!         Err(Error::Other("it stays empty".into()))
//!     }
//! }
//!
//! toolcell_sdk::export_backend!(Empty);
//! ```

use std::{any::Any, cell::RefCell, fmt};

use serde::de::DeserializeOwned;

use self::bindings::exports::toolcell::plugin::backend::Guest;
pub use self::bindings::exports::toolcell::plugin::backend::{Entry, Expected, Page, Scope, Write};

#[doc(hidden)]
#[allow(unsafe_code, missing_docs, unreachable_pub, clippy::all, reason = "generated")]
pub mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package toolcell:sdk; world exports { export toolcell:plugin/backend@0.1.0; }",
        additional_derives: [PartialEq, Eq],
        pub_export_macro: true,
        export_macro_name: "__export_backend",
        with: { "toolcell:plugin/backend@0.1.0/error": crate::backend::Error },
    });
}

/// Why an operation failed. `?` makes an `Other` of any error.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "wit/backend.wit explains the cases")]
pub enum Error {
    NotSupported(String),
    Conflict(String),
    Limit(String),
    OutcomeUnknown(String),
    Other(String),
}

impl<E: Into<Box<dyn std::error::Error>>> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Other(error.into().to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::NotSupported(why)
        | Self::Conflict(why)
        | Self::Limit(why)
        | Self::OutcomeUnknown(why)
        | Self::Other(why)) = self;
        f.write_str(why)
    }
}

/// What a backend's operations return.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Keeps a store. Export it with [`export_backend!`](crate::export_backend).
pub trait Backend: Sized + 'static {
    /// Whether an entry's version is stored. If not, a write expects a value instead.
    const KEEPS_VERSIONS: bool = true;

    /// Runs before an instance's first operation. [`config`] has the store's settings.
    fn open() -> Result<Self>;

    /// The entry under a key.
    fn get(&mut self, scope: &Scope, key: &str) -> Result<Option<Entry>>;

    /// Up to `limit` of the keys that start with `prefix` and come after `after`, in byte order.
    fn list(
        &mut self,
        scope: &Scope,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Page>;

    /// [Checks](Write::check) every write, and then makes them all.
    fn apply(&mut self, scope: &Scope, writes: Vec<Write>) -> Result<()>;

    /// As [`apply`](Self::apply), but the same `id` within two days writes nothing and gets the
    /// first answer. Only a cluster needs it.
    fn apply_once(&mut self, scope: &Scope, id: &str, writes: Vec<Write>) -> Result<()> {
        let _ = (scope, id, writes);
        Err(Error::NotSupported("its backend has no `apply-once`, which a cluster needs".into()))
    }

    /// Deletes what was written at least `days` ago, then all but the newest `max_entries`.
    /// With neither, it only says whether it could.
    fn prune(&mut self, scope: &Scope, max_entries: Option<u64>, days: Option<u32>) -> Result<()> {
        let _ = (scope, max_entries, days);
        Err(Error::NotSupported("its backend can't prune".into()))
    }
}

/// The store's `config` table, with its `url`, that URL's parts as `server`, and its `password`.
pub fn config<T: DeserializeOwned>() -> Result<T> {
    serde_json::from_str(&crate::context::config())
        .map_err(|error| format!("its config does not fit: {error}").into())
}

impl Write {
    /// Fails as a conflict unless what is `stored` under its key is what it expects.
    pub fn check(&self, stored: Option<&Entry>) -> Result<()> {
        let holds = match (&self.expected, stored) {
            (Expected::Anything, _) | (Expected::Absent, None) => true,
            (Expected::Version(version), Some(stored)) => stored.version == *version,
            (Expected::Value(value), Some(stored)) => stored.value == *value,
            _ => false,
        };
        if holds { Ok(()) } else { Err(self.conflict()) }
    }

    /// The error for when what it expects does not hold.
    pub fn conflict(&self) -> Error {
        Error::Conflict(format!("`{}` has been written since it was read", self.key))
    }
}

impl Page {
    /// The first `limit` of the entries that are in order, or as many as make 4 MiB.
    pub fn fill(limit: usize, entries: impl IntoIterator<Item = Result<Entry>>) -> Result<Self> {
        let (mut page, mut bytes) = (Self { entries: Vec::new(), more: false }, 0);
        for entry in entries {
            page.more = page.entries.len() >= limit || bytes >= 4 << 20;
            if page.more {
                break;
            }
            let entry = entry?;
            bytes += entry.value.len();
            page.entries.push(entry);
        }
        Ok(page)
    }
}

/// Makes a type that implements [`Backend`](crate::backend::Backend) this component's backend.
#[macro_export]
macro_rules! export_backend {
    ($backend:ident) => {
        #[cfg(target_arch = "wasm32")]
        #[allow(unsafe_code)]
        const _: () = {
            $crate::backend::bindings::__export_backend!($backend with_types_in $crate::backend::bindings);
        };

        // Elsewhere it is only type-checked.
        const _: fn() -> $crate::backend::Result<$backend> = <$backend as $crate::backend::Backend>::open;
    };
}

thread_local! {
    static OPENED: RefCell<Option<Box<dyn Any>>> = const { RefCell::new(None) };
}

fn with<B: Backend, T>(operation: impl FnOnce(&mut B) -> Result<T>) -> Result<T> {
    let opened = OPENED.take().and_then(|opened| opened.downcast().ok());
    let mut backend = opened.map_or_else(|| B::open().map(Box::new), Ok)?;
    let answer = operation(&mut backend);
    OPENED.set(Some(backend));
    answer
}

impl<B: Backend> Guest for B {
    fn keeps_versions() -> bool {
        B::KEEPS_VERSIONS
    }

    fn get(scope: Scope, key: String) -> Result<Option<Entry>> {
        with(|backend: &mut B| Backend::get(backend, &scope, &key))
    }

    fn list(scope: Scope, prefix: String, after: Option<String>, limit: u32) -> Result<Page> {
        with(|backend: &mut B| {
            Backend::list(backend, &scope, &prefix, after.as_deref(), limit as usize)
        })
    }

    fn apply(scope: Scope, writes: Vec<Write>) -> Result<()> {
        with(|backend: &mut B| Backend::apply(backend, &scope, writes))
    }

    fn apply_once(scope: Scope, id: String, writes: Vec<Write>) -> Result<()> {
        with(|backend: &mut B| Backend::apply_once(backend, &scope, &id, writes))
    }

    fn prune(scope: Scope, max_entries: Option<u64>, days: Option<u32>) -> Result<()> {
        with(|backend: &mut B| Backend::prune(backend, &scope, max_entries, days))
    }
}
