//! What an unknown command says.

use std::sync::Arc;

use bashkit::{Builtin, BuiltinContext, CommandResolver, ExecResult, Result, async_trait};
use toolcell_sdk::exec;

pub(super) struct Missing;

impl CommandResolver for Missing {
    fn resolve(&self, name: &str) -> Option<Arc<dyn Builtin>> {
        (!name.contains('/')).then(|| Arc::new(NotFound(name.into())) as _)
    }
}

struct NotFound(String);

#[async_trait]
impl Builtin for NotFound {
    async fn execute(&self, _: BuiltinContext<'_>) -> Result<ExecResult> {
        let name = &self.0;
        let advice = match exec::run(&exec::Command::new([name])) {
            Err(exec::Error::Denied(why)) => why,
            Err(exec::Error::NotFound(why)) if name == "python" || name == "python3" => why,
            _ => format!(
                "This sandbox has no git, compiler, package manager or network. It has the usual text and file \
                 commands (grep, rg, sed, awk, jq, find, diff, patch, tar), `tool` and {}; \
                 `ls /usr/bin` lists them all.",
                exec::commands().join(", ")
            ),
        };
        Ok(ExecResult::err(format!("bash: {name}: command not found\n{advice}\n"), 127))
    }
}
