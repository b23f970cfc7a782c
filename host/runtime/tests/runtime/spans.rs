//! Each call has a `tracing` span.

use std::{
    fmt::{Debug, Write},
    sync::{Arc, Mutex},
};

use tracing::{
    Dispatch, Event, Metadata, Subscriber,
    field::Field,
    span::{Attributes, Id, Record},
};

use crate::support::*;

/// Keeps the fields of each span as a line.
#[derive(Clone, Default)]
struct Spans(Arc<Mutex<Vec<String>>>);

impl Subscriber for Spans {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "toolcell::call"
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let id = {
            let mut lines = self.0.lock().unwrap();
            lines.push(String::new());
            Id::from_u64(lines.len() as u64)
        };
        self.record(&id, &Record::new(span.values()));
        id
    }

    fn record(&self, span: &Id, values: &Record<'_>) {
        let line = &mut self.0.lock().unwrap()[span.into_u64() as usize - 1];
        values.record(&mut |field: &Field, value: &dyn Debug| {
            write!(line, "{field}={value:?} ").unwrap()
        });
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn calls_commands_inner_calls_and_file_operations_have_spans() {
    let cell = World::new().mount(Held);
    let spans = Spans::default();
    // With a single subscriber, `tracing` lets the other tests' threads turn a span off for all.
    let _second = Dispatch::new(Spans::default());
    tracing::subscriber::with_default(spans.clone(), || {
        Cell::wait(cell.sandbox.write("a", "text")).unwrap();
        cell.sh("tool read_file '{\"path\": \"a\"}'");
        cell.err("read_file", json!({ "path": "none" }));
    });
    let lines = spans.0.lock().unwrap();
    assert_eq!(lines.len(), 4, "{lines:?}");
    assert_has!(
        lines[0],
        r#"name="write""#,
        r#"tenant="local""#,
        cell.sandbox.name(),
        r#"outcome="ok""#
    );
    assert_has!(lines[1], r#"name="exec""#, r#"outcome="ok""#);
    assert_has!(lines[2], r#"name="read_file""#, "depth=1", r#"outcome="ok""#);
    assert_has!(lines[3], r#"name="read_file""#, r#"outcome="tool""#);
}
