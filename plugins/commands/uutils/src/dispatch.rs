//! What uutils' own `main` does, but with arguments that are bytes and exit codes above 1.

use std::{
    env,
    ffi::OsString,
    io::{self, Write},
    path::Path,
    vec,
};

use toolcell_os as os;

type Main = fn(vec::IntoIter<OsString>) -> i32;

/// Runs the command that the program is called as.
pub fn dispatch(commands: &[(&str, Main)]) -> ! {
    os::start();
    let arguments = os::arguments();
    let called_as = arguments.first().cloned().unwrap_or_default();
    let called_as = Path::new(&called_as).file_name().unwrap_or_default();
    let Some((name, main)) = commands.iter().find(|(name, _)| called_as == *name) else {
        eprintln!("{}: this program has no command of that name", called_as.display());
        os::exit(127);
    };
    set_locale(name);
    if let Err(error) = uucore::locale::setup_localization(name) {
        eprintln!("{name}: {error}");
        os::exit(1);
    }

    let code = main(arguments.into_iter());
    if let Err(error) = io::stdout().flush() {
        eprintln!("{name}: write error: {}", os::describe(&error));
        os::exit(1);
    }
    os::exit(code as u8)
}

/// A sandbox has no locales but C and C.UTF-8, so that `comm` and `join` expect the order that
/// `sort` gives. As in coreutils 9.1, `cut` and the like count bytes, and only `expr` characters.
#[expect(unsafe_code, reason = "uutils takes the locale from the environment alone")]
fn set_locale(name: &str) {
    let is_c = os::is_c_locale("LC_CTYPE");
    // SAFETY: there are no other threads.
    unsafe {
        env::set_var("LC_ALL", if name == "expr" && !is_c { "C.UTF-8" } else { "C" });
        // This one chooses the language of the messages.
        env::remove_var("LANG");
    }
}
