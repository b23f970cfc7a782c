//! Another agent, called as a tool. It has a session of its own, whose id follows from the call.

use serde_json::{Value, json};
use toolcell::{Error, ErrorKind, NativeTool, Output, Result, layers::HostExt};

use super::{Caller, Driver, call::Job, drive, toolbox::Kind};
use crate::{
    Agent, Outcome, Reason, Session, Usage, Workspace,
    machine::Effect,
    scheduler::Assignment,
    session::Options,
    thread::{Entry, Header, Place, Sent, Timed},
    util::{name_for, now},
};

/// What a model is shown of it. The session makes the call, so that no lock is held meanwhile.
pub(crate) fn as_tool(agent: &Agent) -> NativeTool {
    let files = match agent.sandbox.unwrap_or_default() {
        Workspace::Inherit => "It works on the same files as you.",
        Workspace::Fork => "It works on a copy of your files, and its changes to them are dropped.",
        Workspace::Own => "It has none of your files, and you get none of its.",
    };
    let about = agent
        .description
        .clone()
        .unwrap_or_else(|| format!("Hand a task to the agent {}.", agent.name));
    let description = format!(
        "{about}\n\nThis is another agent. It sees nothing of this conversation, and you get its final answer. {files}"
    );
    let prompt = json!({ "type": "string", "description": "The whole task, with all that it needs to know." });
    let schema =
        json!({ "type": "object", "properties": { "prompt": prompt }, "required": ["prompt"] });
    NativeTool::new(&agent.name, description, schema, |_| async {
        Err("only a session can call a subagent".into())
    })
}

pub(crate) fn id_of(parent: &Header, turn: u64, index: usize) -> String {
    format!("sub-{}", name_for((&parent.uid, turn, index)))
}

/// The ids that a session's subagents have, among others that none has.
pub(crate) async fn subagents_of(session: &Session) -> Result<Vec<String>> {
    let entries = session.log.read(1..session.log.length().await?).await?;
    let answers = entries.iter().filter_map(|timed| match &timed.entry {
        Entry::Answer(answer) => Some((answer.turn, answer.orders.len())),
        _ => None,
    });
    Ok(answers
        .flat_map(|(turn, calls)| (0..calls).map(move |index| id_of(&session.header, turn, index)))
        .collect())
}

type Delegated = (Result<Output>, Usage);

impl Job {
    pub(super) async fn delegate(&self, agent: &Agent) -> Result<Delegated> {
        match self.subagent_for(agent).await? {
            Some(child) => self.await_subagent(child, false).await,
            None => {
                let why = format!(
                    "bad arguments for `{}`: `prompt` must be the task, as text",
                    agent.name
                );
                Ok((Err(Error::new(ErrorKind::InvalidArguments, why)), Usage::default()))
            }
        }
    }

    /// If the call has begun a subagent, cancels that and says what has come of it.
    pub(super) async fn recall_subagent(&self) -> Result<Option<Delegated>> {
        let Some(child) = self.cancelled_subagent().await? else { return Ok(None) };
        self.await_subagent(child, true).await.map(Some)
    }

    /// The run that `effect` would wait for, so that a cluster can make it first.
    pub(super) async fn due_subagent(self, effect: Effect) -> Result<Option<Assignment>> {
        let toolbox = match effect {
            Effect::Call(_) => Some(self.runner.toolbox(&self.turn).await?),
            _ => None,
        };
        let (child, only_to_end) =
            match toolbox.as_ref().and_then(|toolbox| toolbox.find(&self.call.tool)) {
                Some((_, Kind::Tool { .. } | Kind::StandIn)) => return Ok(None),
                Some((_, Kind::Subagent(agent))) => (self.subagent_for(agent).await?, false),
                None => (self.cancelled_subagent().await?, true),
            };
        let Some(child) = child else { return Ok(None) };
        let due = async {
            let mut driver =
                Driver::load(child.clone(), self.options_for(&child, only_to_end)).await?;
            if !driver.is_due().await? {
                return Ok::<_, Error>(None);
            }
            driver.take_over().await?;
            Ok(Some(driver.runner.assignment(driver.length)))
        };
        match due.await {
            Err(error) if error.kind() == ErrorKind::Config => Ok(None),
            due => due,
        }
    }

    /// The one that the call has begun, or a new one. None if the call has no task for it.
    async fn subagent_for(&self, agent: &Agent) -> Result<Option<Session>> {
        let arguments: Value = serde_json::from_str(&self.call.arguments).unwrap_or_default();
        match (
            self.subagent().await?,
            arguments["prompt"].as_str().filter(|prompt| !prompt.trim().is_empty()),
        ) {
            (None, Some(prompt)) => match self.create(agent, prompt).await {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => self.subagent().await,
                made => made.map(Some),
            },
            (found, _) => Ok(found),
        }
    }

    async fn cancelled_subagent(&self) -> Result<Option<Session>> {
        let Some(child) = self.subagent().await? else { return Ok(None) };
        child.add_cancellation().await.map(|_| Some(child))
    }

    async fn subagent(&self) -> Result<Option<Session>> {
        let session = &self.runner.session;
        match session.sessions.get(&id_of(&session.header, self.turn.number, self.index)).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    async fn create(&self, agent: &Agent, prompt: &str) -> Result<Session> {
        let (parent, sandbox) = (&self.runner.session, self.runner.sandbox().await?);
        let (name, project) = (sandbox.name().to_owned(), Some(sandbox.project().to_owned()));
        let id = id_of(&parent.header, self.turn.number, self.index);
        let header = Header {
            time: now(),
            uid: id.clone(),
            agent: agent.name.as_str().into(),
            parent: Some(parent.id().into()),
            state: json!({}),
            place: match agent.sandbox.unwrap_or_default() {
                Workspace::Inherit => Place::given(&sandbox).await?,
                Workspace::Fork => Place::Own { project, fork_of: Some(name) },
                Workspace::Own => Place::Own { project, fork_of: None },
            },
            ..Header::clone(&parent.header)
        };
        let task =
            Sent { text: prompt.into(), member: self.turn.member.clone(), ..Sent::default() };
        let log = parent.sessions.log(&id)?;
        log.create(&header, &[Timed { time: now(), entry: Entry::Message(task) }]).await?;
        Ok(Session::new(parent.sessions.clone(), log, header))
    }

    fn options_for(&self, child: &Session, only_to_end: bool) -> Options {
        let runner = &self.runner;
        let caller = Caller {
            depth: runner.depth() + 1,
            model: self.model.clone(),
            approve: runner.agent.approve.clone(),
            attachments: self.turn.attachments.clone(),
        };
        Options {
            listener: runner.options.listener.clone(),
            call_timeout: runner.options.call_timeout,
            permits: runner.options.permits.clone(),
            resumer: Some(self.turn.member.clone()),
            caller: Some(caller),
            track: Some(runner.tap.track.of_subagent(
                &child.header.agent,
                self.turn.number,
                self.index,
            )),
            only_to_end,
            ..Options::default()
        }
    }

    async fn await_subagent(&self, child: Session, only_to_end: bool) -> Result<Delegated> {
        let (runner, name) = (&self.runner, child.header.agent.clone());
        let options = self.options_for(&child, only_to_end);
        let claim = child.seat.claim(child.id()).await?;
        let (why, usage) = match drive(child, claim, options).await {
            Ok(Some(Outcome { reason: Reason::Completed, message, usage, .. })) => {
                let answer = message.unwrap_or_else(|| "It has ended without a word.".into());
                return Ok((runner.session.sessions.host.fit(Ok(answer.into())).await, usage));
            }
            Ok(Some(Outcome { reason, error, usage, .. })) => {
                let error = error.map(|error| format!(" ({error})")).unwrap_or_default();
                (format!("ended as {reason}{error}. What it had done by then stays done"), usage)
            }
            Ok(None) => ("was not started".into(), Usage::default()),
            Err(error) if error.kind() == ErrorKind::Config => {
                (format!("can't run: {error}"), Usage::default())
            }
            Err(error) => return Err(error),
        };
        Ok((Err(Error::new(ErrorKind::Tool, format!("the agent `{name}` {why}"))), usage))
    }
}
