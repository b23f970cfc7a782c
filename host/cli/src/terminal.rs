//! Prints data to stdout and everything else to stderr.
//!
//! Text may come from a guest or a model, so control characters are escaped on a terminal.

use std::{
    borrow::Cow,
    fmt::Display,
    io::{self, IsTerminal, Write},
    sync::{Mutex, OnceLock, PoisonError},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};
use toolcell::{Compilation, Sandbox, Transfer};

/// Escapes control characters and bidirectional overrides, except tabs and line endings.
pub(crate) fn escape_controls(text: &str) -> Cow<'_, str> {
    let needs_escape = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(needs_escape) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if needs_escape(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe.into()
}

/// Prints data unchanged to a pipe or a file. On a terminal it is escaped and ends in a newline.
pub(crate) fn data(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    if stdout.is_terminal() {
        let ending = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        write!(stdout, "{}{ending}", escape_controls(text))?;
    } else {
        stdout.write_all(text.as_bytes())?;
    }
    stdout.flush()
}

/// As [`data`], for a part of a stream: it adds no newline.
pub(crate) fn piece(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    let text = if stdout.is_terminal() { escape_controls(text) } else { text.into() };
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}

/// Returns the first `max_chars` characters of `text`, on one line.
pub(crate) fn brief(text: &str, max_chars: usize) -> String {
    let more = if text.chars().nth(max_chars).is_some() { "…" } else { "" };
    format!("{text:.max_chars$}{more}").replace(['\n', '\r'], " ")
}

pub(crate) fn line(text: impl Display) -> io::Result<()> {
    data(&format!("{text}\n"))
}

/// Tells the user something, on stderr.
pub(crate) fn say(message: impl Display) {
    // There is nobody to tell if this fails.
    let _ = writeln!(io::stderr(), "{}", escape_controls(&message.to_string()));
}

pub(crate) fn warn(message: impl Display) {
    say(format_args!("warning: {message}"));
}

/// Tells the user of the changes that a sandbox holds, if it does.
pub(crate) async fn say_held(sandbox: &Sandbox) -> toolcell::Result<()> {
    let held = sandbox.held().await?;
    let name = sandbox.name();
    if held > 0 {
        say(format_args!(
            "The sandbox `{name}` holds changes to {}: `toolcell sandbox diff {name}` shows them, and `apply` writes them to the directory.",
            count(held, "path", "paths")
        ));
    }
    Ok(())
}

pub(crate) fn count(count: u64, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}

/// Prints rows with their columns lined up. The heading is printed only on a terminal.
pub(crate) fn table<const N: usize>(
    heading: [&str; N],
    mut rows: Vec<[String; N]>,
) -> io::Result<()> {
    if io::stdout().is_terminal() && !rows.is_empty() {
        rows.insert(0, heading.map(Into::into));
    }
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    for row in &rows {
        let cells = row.iter().zip(widths).map(|(cell, width)| {
            cell.replace(['\n', '\r'], " ") + &" ".repeat(width - cell.chars().count())
        });
        line(cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}

/// Shows a spinner while a plugin compiles, if stderr is a terminal.
pub(crate) fn compile_progress() -> impl Fn(Compilation<'_>) + Send + Sync {
    let shown = Mutex::new(None::<ProgressBar>);
    move |event| {
        let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(spinner) = shown.take() {
            spinner.finish_and_clear();
        }
        if let Compilation::Started { plugin, .. } = event {
            *shown = Some(spinner(format!("Compiling `{plugin}`, this once")));
        }
    }
}

/// Shows a pull or a push once it has begun, if stderr is a terminal.
pub(crate) fn transfer_progress() -> impl Fn(Transfer) + Send + Sync + 'static {
    let bar = OnceLock::new();
    move |Transfer { done, total, .. }| {
        let bar = bar.get_or_init(|| {
            let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}");
            ProgressBar::new(total)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        });
        if done < total { bar.set_position(done) } else { bar.finish_and_clear() }
    }
}

/// Shows a spinner until it is dropped, if stderr is a terminal.
pub(crate) fn spinner(message: String) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {msg} {elapsed}");
    let spinner = ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
    spinner.enable_steady_tick(Duration::from_millis(80));
    spinner.with_message(message)
}
