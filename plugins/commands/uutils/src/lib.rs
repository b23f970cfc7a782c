//! Runs the commands of uutils in a sandbox.
//!
//! They are built only for WASI, and their cases run only there. A native build would test other
//! code, since they have much that is for Unix alone, and would take minutes.
//!
//! uucore's build script embeds the messages of each `uu_NAME-VERSION` that lies beside it in
//! Cargo's registry. So `cargo vendor` needs `--versioned-dirs`, and after adding a command,
//! `cargo clean -p uucore` is needed. Each group has a case that fails if messages are missing.

#[cfg(target_os = "wasi")]
mod dispatch;

#[cfg(target_os = "wasi")]
pub use dispatch::dispatch;

/// Defines the `main` of a group, from the name and the crate of each command.
#[macro_export]
macro_rules! main {
    ($($name:literal => $library:ident,)*) => {
        #[cfg(target_os = "wasi")]
        fn main() {
            $crate::dispatch(&[$(($name, $library::uumain)),*])
        }

        #[cfg(not(target_os = "wasi"))]
        fn main() -> Result<(), &'static str> {
            Err("this group is built only for WASI")
        }
    };
}
