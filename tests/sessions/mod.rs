//! Agent sessions, through the library and the binary.

mod attachments;
mod compaction;
mod crashes;
mod embedding;
mod expiry;
mod following;
mod forks;
mod hooks;
mod limits;
mod local_models;
mod native;
mod owners;
pub(crate) mod provider;
mod providers;
mod reasoning;
mod running;
mod sdks;
mod starting;
mod stops;
mod streams;
mod subagents;
mod turns;
mod upstream;
mod wire;
pub(crate) mod worker;

use std::{
    ops::Deref,
    sync::{Arc, Mutex},
};

use toolcell::{Access, Member};
use toolcell_agent::{
    Agent, Answer, EventKind, Info, Input, Outcome, Part, Reason, Request as Asked, Role, Session,
    Sessions, SessionsBuilder, Status, ToolResult,
};
use toolcell_cluster::Clustered;

use self::provider::{Api, Provider, Reply, history};
use self::worker::LocalWorker;
use crate::support::*;

/// Sessions of the agent `main`, whose model is a function, and all that it has been asked.
struct Stage {
    _worker: LocalWorker,
    cell: Cell,
    sessions: Sessions,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Deref for Stage {
    type Target = Cell;

    fn deref(&self) -> &Cell {
        &self.cell
    }
}

fn agent(name: &str) -> Agent {
    Agent::new(name).prompt(format!("You are {name}.")).model("script")
}

fn everything(name: &str) -> Member {
    Member::new(name).files(Access::Write).tools(["*"]).stores(["*"]).connections(["*"])
}

fn say(text: &str) -> Answer {
    Answer::new().text(text).tokens(10, 1)
}

fn call(tool: &str, arguments: Value) -> Answer {
    Answer::new().call(tool, arguments).tokens(10, 1)
}

fn write(path: &str, content: &str) -> Answer {
    call("write_file", json!({ "path": path, "content": content }))
}

/// How many answers a request has in it.
fn turn(asked: &Asked) -> usize {
    asked.messages.iter().filter(|message| message.role == Role::Assistant).count()
}

/// Gives these answers in turn, and then says `done`.
fn script(answers: impl Into<Vec<Answer>>) -> impl Fn(&Asked) -> Answer + Send + Sync + 'static {
    let answers = answers.into();
    move |asked| answers.get(turn(asked)).cloned().unwrap_or_else(|| say("done"))
}

fn results(asked: &Asked) -> Vec<ToolResult> {
    let parts = asked.messages.iter().flat_map(|message| &message.parts);
    Vec::from_iter(parts.filter_map(|part| {
        if let Part::Result(result) = part { Some(result.clone()) } else { None }
    }))
}

impl Stage {
    fn new(model: impl Fn(&Asked) -> Answer + Send + Sync + 'static) -> Self {
        Self::with(World::new().mount(Held), model, |sessions| sessions)
    }

    fn with(
        cell: Cell,
        model: impl Fn(&Asked) -> Answer + Send + Sync + 'static,
        more: impl FnOnce(SessionsBuilder) -> SessionsBuilder,
    ) -> Self {
        let asked = Arc::<Mutex<Vec<Asked>>>::default();
        let log = Arc::clone(&asked);
        let model = move |request: Asked| {
            log.lock().unwrap().push(request.clone());
            std::future::ready(Ok(model(&request)))
        };
        let builder =
            Sessions::builder(&cell.host).clustered().agent(agent("main")).model("script", model);
        let sessions = Cell::wait(more(builder).build()).unwrap();
        Self { _worker: LocalWorker::of(&sessions), sessions, cell, asked }
    }

    fn session(&self) -> Session {
        Cell::wait(self.sessions.session("main").sandbox(&self.sandbox).create()).unwrap()
    }

    fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }

    fn last(&self) -> Asked {
        self.asked().pop().unwrap()
    }

    /// The texts of the results that the model has last been shown.
    fn results(&self) -> Vec<String> {
        results(&self.last()).iter().map(ToolResult::text).collect()
    }

    fn sandboxes(&self) -> usize {
        Cell::wait(self.host.sandboxes()).unwrap().len()
    }
}

#[track_caller]
fn run(session: &Session, input: impl Into<Input>) -> Outcome {
    Cell::wait(session.run().message(input).into_future()).unwrap()
}

fn start(session: &Session, input: impl Into<Input>) -> tokio::task::JoinHandle<Outcome> {
    let run = session.run().message(input);
    Cell::spawn(async { run.await.unwrap() })
}

fn info(session: &Session) -> Info {
    Cell::wait(session.info()).unwrap()
}

fn await_status(session: &Session, status: Status) {
    eventually(&format!("the session is {status}"), || info(session).status == status);
}

fn events(session: &Session) -> Vec<EventKind> {
    Cell::wait(session.events(None, usize::MAX))
        .unwrap()
        .into_iter()
        .map(|event| event.kind)
        .collect()
}
