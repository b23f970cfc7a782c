//! Python, and the other programs that the host runs for the shell.

use bashkit::{Command, CommandContext, CommandStatus, Error, Result, async_trait};
use toolcell_sdk::exec;

use super::{all_input, fail, timeout};

pub(super) struct External {
    /// That of the whole script.
    pub(super) deadline: Option<u64>,
}

#[async_trait]
impl Command for External {
    async fn execute(&self, context: CommandContext<'_>) -> Result<CommandStatus> {
        let stdin = all_input(&context).await?;
        let (cwd, mut env) = (context.cwd.to_string_lossy().into_owned(), context.env.clone());
        let own = env.remove(timeout::VARIABLE).and_then(|deadline| deadline.parse().ok());
        let deadline = own.into_iter().chain(self.deadline).min();
        env.insert("PWD".into(), cwd.clone());
        let ran = exec::run(&exec::Command {
            argv: [context.name.into()].into_iter().chain(context.args.iter().cloned()).collect(),
            cwd: Some(cwd),
            env: Some(env.into_iter().collect()),
            stdin,
            timeout_ms: deadline.map(timeout::left),
        });
        match ran {
            Ok(exec::Output { exit_code, stdout, stderr }) => {
                let written = context.stdout.write_all(&stdout).await;
                context.stderr.write_all(&stderr).await?;
                written.map(|()| CommandStatus::with_code(exit_code.into()))
            }
            Err(exec::Error::TimedOut(_)) if deadline == self.deadline => {
                toolcell_sdk::context::fail("its running time exceeds the argument `timeout`");
                Err(Error::Cancelled)
            }
            Err(exec::Error::TimedOut(_)) => Ok(CommandStatus::with_code(124)),
            // As after `abort`.
            Err(error @ exec::Error::Failed(_)) => fail(&context, 134, error).await,
            Err(error) => fail(&context, 126, error).await,
        }
    }
}
