//! `toolcell:plugin/context`.

use wasmtime::Result;

use super::{
    Guest,
    bindings::toolcell::plugin::context::{Host, Level},
};
use crate::{Error, ErrorKind, call::Progress};

/// What a log line is charged on top of its text.
const LINE_OVERHEAD: usize = 64;

const MAX_PROGRESS_MESSAGE: usize = 1024;

impl Host for Guest {
    fn call_id(&mut self) -> Result<String> {
        Ok(self.context()?.info.id.to_string())
    }

    fn session_id(&mut self) -> Result<Option<String>> {
        Ok(self.context()?.info.options.session.clone())
    }

    fn task_id(&mut self) -> Result<String> {
        Ok(self.context()?.info.task.to_string())
    }

    fn config(&mut self) -> Result<String> {
        Ok(self.context()?.config(&self.plugin).into())
    }

    fn spill_threshold(&mut self) -> Result<u64> {
        self.context()?;
        Ok(self.limits.spill_threshold.0)
    }

    fn log(&mut self, level: Level, message: String) -> Result<()> {
        self.context()?;
        self.capture().charge(message.len().saturating_add(LINE_OVERHEAD))?;
        // The message is quoted, so that it can't pass for a line of the host's or drive a terminal.
        let plugin = &self.plugin.name;
        match level {
            Level::Debug => tracing::debug!(target: "guest", plugin, "{message:?}"),
            Level::Info => tracing::info!(target: "guest", plugin, "{message:?}"),
            Level::Warn => tracing::warn!(target: "guest", plugin, "{message:?}"),
            Level::Error => tracing::error!(target: "guest", plugin, "{message:?}"),
        }
        Ok(())
    }

    fn progress(
        &mut self,
        done: f64,
        total: Option<f64>,
        mut message: Option<String>,
    ) -> Result<()> {
        if let Some(report) = self.context()?.info.options.on_progress.as_ref()
            && done.is_finite()
        {
            if let Some(message) = &mut message {
                message.truncate(message.floor_char_boundary(MAX_PROGRESS_MESSAGE));
            }
            report(Progress { done, total: total.filter(|total| total.is_finite()), message });
        }
        Ok(())
    }

    fn fail(&mut self, why: String) -> Result<()> {
        self.context()?;
        Err(Error::new(ErrorKind::Tool, why).into())
    }
}
