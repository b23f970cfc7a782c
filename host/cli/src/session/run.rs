//! `toolcell run`.

use std::{
    num::NonZeroU32,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::Result;
use clap::Args;
use tokio::signal::unix::{SignalKind, signal};
use toolcell::{Access, ErrorKind, Host, Member, MountMode, Sandbox};
use toolcell_agent::{Input, Outcome, Reason, Run, Session, Sessions, Upload};

use super::{DEFAULT_AGENT, builder, live};
use crate::{
    error::usage,
    hints, input,
    options::{CallOptions, expand_home},
    sandbox::print_diff,
    terminal::{self, count},
};

/// The member that the command's turns act for, who has every right that the config grants.
pub(super) const MEMBER: &str = "local";

fn operator() -> Member {
    let all = ["*"];
    Member::new(MEMBER).files(Access::Write).tools(all).stores(all).hosts(all).connections(all)
}

#[derive(Args)]
pub(crate) struct Arguments {
    /// What to do, or - to read that from stdin. Without it, --session goes on where it stopped
    #[arg(required_unless_present_any = ["session", "attach"])]
    prompt: Option<String>,
    /// openai/NAME or anthropic/NAME [default: the session's last, else the agent's]
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,
    /// Continue a session, in its sandbox
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// The id of the new session [default: a random one]
    #[arg(long, value_name = "ID", conflicts_with = "session")]
    id: Option<String>,
    /// The agent of the new session, from [agents.NAME] in the config
    #[arg(long, value_name = "NAME", default_value = DEFAULT_AGENT, conflicts_with = "session")]
    agent: String,
    /// Send a file with the prompt
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Stop after so many answers of the model [default: 100]
    #[arg(long, value_name = "N")]
    max_turns: Option<NonZeroU32>,
    /// Have a file of provider-events/ answer in place of the model. Tools really run
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
    /// Print each event and then the outcome as a line of JSON, and no diff
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: CallOptions,
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { model, max_turns, json, options, .. } = &arguments;
    let host = options.host.build_for_sessions().await?;
    let mut sessions = builder(&host);
    if let Some(file) = &arguments.replay {
        sessions = sessions.replay(expand_home(file));
    }
    let sessions = sessions.build().await?;
    let (session, input) = match &arguments.session {
        Some(id) => {
            (arguments.find(&host, &sessions, id).await?, arguments.input(&sessions, id).await?)
        }
        None => arguments.create(&host, &sessions).await?,
    };
    let sandbox = session.sandbox().await?;
    let place = sandbox.as_ref().map(|sandbox| format!(", in the sandbox `{}`", sandbox.name()));
    terminal::say(format_args!("Session {}{}", session.id(), place.unwrap_or_default()));
    host.prepare();

    let mut run = session.run().on_event(live::printer(session.id(), *json));
    if let Some(model) = model {
        run = run.model(model);
    }
    run = match input {
        Some(input) => run.message(input),
        None => run.resumed_by(Some(operator().into())),
    };
    if let Some(turns) = max_turns {
        run = run.max_turns(turns.get());
    }
    if let Some(timeout) = options.timeout {
        run = run.call_timeout(timeout);
    }
    let outcome = until_interrupted(&session, run).await?;
    if *json {
        let mut line = serde_json::json!(outcome);
        line["type"] = "outcome".into();
        terminal::line(line)?;
    } else if let Some(sandbox) = &sandbox {
        review(&session, sandbox).await?;
    }
    say_outcome(&outcome);
    Ok(if outcome.reason == Reason::Completed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Arguments {
    async fn find(&self, host: &Host, sessions: &Sessions, id: &str) -> Result<Session> {
        let session = sessions.get(id).await?;
        let own = session.info().await?.sandbox;
        match self.options.sandbox.named(host).await? {
            Some(named) if Some(named.name()) != own.as_deref() => {
                let why = format!(
                    "the session `{id}` does not work in the sandbox `{}`; leave out --mount, --sandbox and --project",
                    named.name()
                );
                Err(usage(why))
            }
            Some(named)
                if self.options.sandbox.has_mount()
                    && session.sandbox().await?.is_some_and(|own| own.mount() != named.mount()) =>
            {
                let why = format!(
                    "the session `{id}` keeps the mode that it began in; leave out --mount"
                );
                Err(usage(why))
            }
            _ => Ok(session),
        }
    }

    /// Creates the session. Everything that can fail comes first, so that a mistake leaves no session.
    async fn create(&self, host: &Host, sessions: &Sessions) -> Result<(Session, Option<Input>)> {
        sessions.check(&self.agent, self.model.as_deref())?;
        let id =
            self.id.clone().unwrap_or_else(|| format!("s-{:012x}", rand::random::<u64>() >> 16));
        match sessions.get(&id).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(usage(hints::explain(&error))),
            Ok(_) => {
                return Err(usage(format!(
                    "there is a session `{id}` already; --session {id} continues it"
                )));
            }
        }
        let input = self.input(sessions, &id).await?;
        let taken = |error: toolcell::Error| {
            if error.kind() != ErrorKind::AlreadyExists {
                return error.into();
            }
            usage(format!(
                "there is a sandbox `{id}` already; work in it with --sandbox {id}, or choose another --id"
            ))
        };
        let sandbox = match self.options.sandbox.imported(host, &id).await.map_err(taken)? {
            Some(copy) => copy,
            None if let Some(named) = self.options.sandbox.named(host).await? => named,
            None => host.sandbox().name(&id).create().await.map_err(taken)?,
        };
        let session = sessions.session(&self.agent).id(id).sandbox(&sandbox);
        Ok((session.create().await?, input))
    }

    async fn input(&self, sessions: &Sessions, session: &str) -> Result<Option<Input>> {
        let text = match self.prompt.as_deref() {
            None if self.attach.is_empty() => return Ok(None),
            Some("-") => input::text()?,
            prompt => prompt.unwrap_or_default().into(),
        };
        if text.trim().is_empty() && self.attach.is_empty() {
            return Err(usage("the prompt is blank; say what to do"));
        }
        let mut input = Input::new(text).member(operator());
        for file in &self.attach {
            let attached = attach(sessions, session, &expand_home(file)).await;
            input = input.attach(
                attached
                    .map_err(|error| usage(format!("can't attach {}: {error}", file.display())))?,
            );
        }
        Ok(Some(input))
    }
}

async fn attach(sessions: &Sessions, session: &str, path: &Path) -> Result<String> {
    let file = tokio::fs::File::open(path).await?;
    let meta = file.metadata().await?;
    let upload = Upload::new(path.file_name().unwrap_or_default().to_string_lossy()).member(MEMBER);
    // Attaching an unchanged file again reuses its attachment. A pipe is always a new one.
    let source = format!(
        "{session} {path:?} {} {} {} {}",
        meta.ino(),
        meta.len(),
        meta.ctime(),
        meta.ctime_nsec()
    );
    Ok(sessions.attach(if meta.is_file() { upload.source(source) } else { upload }, file).await?.id)
}

/// The first Ctrl-C cancels the run, and a second does not wait for that.
async fn until_interrupted(session: &Session, run: Run) -> Result<Outcome> {
    let mut interrupts = signal(SignalKind::interrupt())?;
    let cancel = async {
        interrupts.recv().await;
        while !session.cancel().await? {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        interrupts.recv().await;
        anyhow::bail!("interrupted; `toolcell run --session {}` goes on from here", session.id())
    };
    tokio::select! {
        biased;
        outcome = run => Ok(outcome?),
        failed = cancel => failed,
    }
}

/// Prints what is held for review, or else what has changed since the session began.
async fn review(session: &Session, sandbox: &Sandbox) -> Result<()> {
    let diff = match (sandbox.mount(), session.info().await?.first_revision) {
        (Some((_, MountMode::Held)), _) | (_, None) => sandbox.diff().await,
        (_, Some(first)) => sandbox.diff_between(first, None).await,
    };
    match diff {
        Ok(diff) => print_diff(diff).await?,
        Err(error) => {
            terminal::warn(format_args!("there is no diff to show: {}", hints::explain(&error)))
        }
    }
    Ok(terminal::say_held(sandbox).await?)
}

fn say_outcome(Outcome { session, reason, error, turns, usage, .. }: &Outcome) {
    if let Some(error) = error {
        terminal::say(format_args!("error: {error}"));
    }
    let next = if *reason == Reason::Completed { " 'PROMPT'" } else { "" };
    terminal::say(format_args!(
        "{reason}: {}, {} tokens in ({} cached) and {} out. To go on: toolcell run{next} --session {session}",
        count((*turns).into(), "turn", "turns"),
        usage.input,
        usage.cache_read,
        usage.output
    ));
}
