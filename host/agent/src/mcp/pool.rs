//! The programs that sessions keep running between runs, one for each connection and member.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};
use toolcell::{Endpoint, Error, ErrorKind, Result, net::Launcher};

use super::{
    server::{Pause, Server},
    session::Key,
};

type Programs = HashMap<Key, Arc<Program>>;

/// Programs take long to start and may hold state, such as a browser, so they outlast a run.
#[derive(Default)]
pub(super) struct Pool(Arc<Mutex<Programs>>);

/// A server that is a program. Each run that uses it holds a reference, which keeps it running.
pub(super) struct Program {
    pub(super) server: Arc<Server>,
}

impl Pool {
    /// Returns the member's own program, and adds one if they have none yet.
    pub(super) fn get(&self, key: &Key, launcher: Launcher, pause: Pause) -> Result<Arc<Program>> {
        let mut programs = self.0.lock();
        if let Some(program) = programs.get(key) {
            return Ok(Arc::clone(program));
        }
        make_room(&mut programs, &key.connection, launcher.max_processes())?;
        tokio::spawn(stop_when_idle(Arc::downgrade(&self.0), key.clone(), launcher.idle_timeout()));
        let server = Server::new(&key.connection, Endpoint::Program(launcher), pause);
        let program = Arc::new(Program { server });
        programs.insert(key.clone(), Arc::clone(&program));
        Ok(program)
    }
}

fn is_in_a_run(program: &Arc<Program>) -> bool {
    Arc::strong_count(program) > 1
}

/// If `connection` already has `max` programs, stops the one that has been idle for longest.
fn make_room(programs: &mut Programs, connection: &str, max: usize) -> Result<()> {
    let own = || programs.iter().filter(|(key, _)| key.connection == connection);
    if own().count() < max {
        return Ok(());
    }
    let idle = own().filter(|(_, program)| !is_in_a_run(program));
    let oldest = idle.min_by_key(|(_, program)| program.server.last_used());
    let Some(program) = oldest.map(|(key, _)| key.clone()).and_then(|key| programs.remove(&key))
    else {
        let why = format!(
            "other members' runs are using all the processes that it may have ({max}); raise `max_processes` under [connections.{connection}]"
        );
        return Err(Error::new(ErrorKind::Limit, why));
    };
    tokio::spawn(async move { program.server.disconnect().await });
    Ok(())
}

/// Stops a program once no run has it and it has not been used for `limit`.
async fn stop_when_idle(programs: Weak<Mutex<Programs>>, key: Key, limit: Duration) {
    let mut due = Instant::now() + limit;
    let idle = loop {
        sleep_until(due).await;
        let Some(programs) = programs.upgrade() else { return };
        let mut programs = programs.lock();
        let Some(program) = programs.get(&key) else { return };
        let is_used = is_in_a_run(program);
        let since = if is_used { Instant::now() } else { program.server.last_used() };
        due = since + limit;
        if !is_used && due <= Instant::now() {
            break programs.remove(&key);
        }
    };
    if let Some(program) = idle {
        program.server.disconnect().await;
    }
}
