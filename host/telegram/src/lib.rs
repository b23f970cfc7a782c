//! A Telegram bot through which a team talks to a sandboxed agent, each member with their own rights.
//!
//! ```no_run
//! # async fn example() -> toolcell::Result<()> {
//! let host = toolcell::Host::builder().build().await?;
//! let team = toolcell_telegram::Team::open(&host).await?;
//! let code = team.pair("ada", &[], None).await?;
//! println!("Open {}", team.link(&code).await?);
//! let channel = toolcell_telegram::Channel::new(&host, toolcell_agent::Sessions::builder(&host)).await?;
//! channel.run(std::future::pending()).await
//! # }
//! ```
//!
//! An update is stored, and then waits in the *lane* of its chat and topic. A lane takes one at a
//! time: it routes it, makes a turn of it, and delivers the answer, saving each step as it goes.

mod answer;
mod api;
mod approvals;
mod channel;
mod config;
mod conversation;
mod deliver;
mod edits;
mod files;
mod gather;
mod health;
mod html;
mod inbox;
mod progress;
mod prompt;
mod receive;
mod records;
mod registry;
mod request;
mod roles;
mod route;
mod routes;
mod team;
mod tools;
mod transcribe;
mod turn;

pub use channel::Channel;
pub use prompt::agent;
pub use team::{Paired, Team};
