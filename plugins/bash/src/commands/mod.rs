//! The commands that toolcell adds to bashkit's, and those that it replaces because they have a
//! small fixed cap, pass over options in silence, or lack what agents use daily.

mod blocking;
mod chmod;
mod copy;
mod diff;
mod external;
mod files;
mod find;
mod generate;
mod head;
mod io;
mod ls;
mod mend;
mod missing;
mod patch;
mod realpath;
mod tar;
mod tool;

use std::sync::Arc;

use bashkit::{BashBuilder, Command, CommandContext, CommandStatus, async_trait};

use self::{
    io::{Failure, Io},
    missing::Missing,
};

const OWN: &str = "chmod cp diff find head ln ls mkdir mv patch realpath rm sed seq tar tee timeout tool \
     unzip wc yes zcat zip";

/// These would only say that they are switched off.
const USELESS: [&str; 4] = ["curl", "wget", "http", "git"];

pub(crate) fn add(builder: BashBuilder, external: &[String]) -> BashBuilder {
    let builder = builder
        .builtin_filter(|name| !USELESS.contains(&name))
        .builtin("rg", Box::new(blocking::Ripgrep))
        .command_resolver(Arc::new(Missing))
        .before_tool(Box::new(mend::arguments));
    let builder = OWN.split(' ').fold(builder, |builder, name| builder.command(name, Kind::Own));
    external.iter().fold(builder, |builder, name| builder.command(name, Kind::External))
}

enum Kind {
    Own,
    External,
}

#[async_trait]
impl Command for Kind {
    async fn execute(&self, context: CommandContext<'_>) -> bashkit::Result<CommandStatus> {
        let io = Io(&context);
        let outcome = match (self, context.name) {
            (Self::Own, "chmod") => chmod::run(io).await,
            (Self::Own, "cp" | "mv") => copy::run(io).await,
            (Self::Own, "diff") => diff::run(io).await,
            (Self::Own, "find") => find::run(io).await,
            (Self::Own, "head") => head::run(io).await,
            (Self::Own, "ln") => files::ln(io).await,
            (Self::Own, "ls") => ls::run(io).await,
            (Self::Own, "mkdir") => files::mkdir(io).await,
            (Self::Own, "patch") => patch::run(io).await,
            (Self::Own, "realpath") => realpath::run(io).await,
            (Self::Own, "rm") => files::rm(io).await,
            (Self::Own, "sed") => blocking::run(io, toolcell_commands::sed).await,
            (Self::Own, "seq") => generate::seq(io).await,
            (Self::Own, "tar") => tar::run(io).await,
            (Self::Own, "tee") => files::tee(io).await,
            (Self::Own, "timeout") => external::timeout(io).await,
            (Self::Own, "tool") => tool::run(io).await,
            (Self::Own, "unzip") => blocking::run(io, toolcell_commands::unzip).await,
            (Self::Own, "wc") => blocking::run(io, toolcell_commands::wc).await,
            (Self::Own, "yes") => generate::yes(io).await,
            (Self::Own, "zcat") => tar::zcat(io).await,
            (Self::Own, "zip") => blocking::run(io, toolcell_commands::zip).await,
            _ => external::run(io).await,
        };
        let code = match outcome {
            Ok(code) => code,
            Err(Failure::Shell(error)) => return Err(error),
            Err(Failure::Message(why)) => io.warn(why).await.map(|()| match context.name {
                "diff" | "ls" | "patch" | "tar" | "tool" => 2,
                "timeout" => 125,
                _ => 1,
            })?,
        };
        Ok(CommandStatus::with_code(code))
    }
}
