//! MCP as lines on a program's stdin and stdout, with its secrets masked in what it says.

use std::{convert::Infallible, future::ready};

use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::{Transport, async_rw::AsyncRwTransport},
};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncWriteExt, Sink, sink},
    process::{ChildStdin, ChildStdout},
    sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
};
use toolcell::net::{Launcher, Mask};

use super::{
    encode::encode,
    process::{Ending, Process},
};

/// Dropping it stops the program.
pub(super) struct StdioTransport {
    /// Only its reading half is used, since it would round the integers in a call's arguments.
    reader: AsyncRwTransport<RoleClient, ChildStdout, Sink>,
    /// rmcp may drop a `send` at any time, so a task of its own writes whole lines.
    lines: UnboundedSender<String>,
    mask: Mask,
    process: Process,
}

impl StdioTransport {
    pub(super) async fn start(connection: &str, launcher: &Launcher) -> Result<Self, String> {
        let (command, secrets) = launcher.command().await.map_err(|error| error.to_string())?;
        let (process, stdin, stdout) =
            Process::spawn(connection, command, Mask::new(secrets.clone())).await?;
        let (lines, unwritten) = unbounded_channel();
        tokio::spawn(write(stdin, unwritten));
        let reader =
            AsyncRwTransport::new(stdout, sink()).with_max_line_length(launcher.max_message());
        Ok(Self { reader, lines, mask: Mask::new(secrets), process })
    }

    pub(super) fn ending(&self) -> Ending {
        self.process.ending()
    }
}

async fn write(mut stdin: ChildStdin, mut lines: UnboundedReceiver<String>) {
    while let Some(line) = lines.recv().await
        && stdin.write_all(line.as_bytes()).await.is_ok()
    {}
}

impl Transport<RoleClient> for StdioTransport {
    type Error = Infallible;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        // This fails if the program has ended, and then `receive` finds out how.
        let _ = self.lines.send(encode(&message) + "\n");
        ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let Some(message) = self.reader.receive().await else {
            self.process.note_ending().await;
            return None;
        };
        if self.mask.is_empty() {
            return Some(message);
        }
        let mut message = json!(message);
        for key in ["result", "error", "params"] {
            if let Some(payload) = message.get_mut(key) {
                mask_strings(&self.mask, payload);
            }
        }
        serde_json::from_value(message).ok()
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

fn mask_strings(mask: &Mask, value: &mut Value) {
    match value {
        Value::String(text) => *text = mask.text(text),
        Value::Array(items) => {
            for item in items {
                mask_strings(mask, item);
            }
        }
        Value::Object(fields) => {
            let mask_field = |(key, mut field): (String, Value)| {
                mask_strings(mask, &mut field);
                (mask.text(&key), field)
            };
            *fields = std::mem::take(fields).into_iter().map(mask_field).collect();
        }
        _ => {}
    }
}
