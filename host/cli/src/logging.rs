//! Sets up the log on stderr.

use std::{env, io};

use anyhow::Result;
use tracing_subscriber::{filter::Targets, prelude::*};

use crate::error::usage;

const DEFAULT_FILTER: &str = "warn,rmcp=error,guest=info";

/// What a service logs in addition: each request, and each refusal.
const SERVICE_FILTER: &str = "toolcell_server=info,toolcell_telegram=info,denied=info";

/// Starts the log. A service logs JSON lines, and other commands plain text.
pub(crate) fn start(is_service: bool) -> Result<()> {
    let filter = match env::var("TOOLCELL_LOG") {
        Ok(filter) if !filter.is_empty() => filter,
        _ if is_service => format!("{DEFAULT_FILTER},{SERVICE_FILTER}"),
        _ => DEFAULT_FILTER.into(),
    };
    let filter: Targets =
        filter.parse().map_err(|error| usage(format!("TOOLCELL_LOG: {error}")))?;
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_ansi(false)
        .with_target(false)
        .log_internal_errors(false);
    let layer = if is_service {
        layer.json().flatten_event(true).with_span_list(false).boxed()
    } else {
        layer.without_time().boxed()
    };
    Ok(tracing_subscriber::registry().with(layer).with(filter).try_init()?)
}
