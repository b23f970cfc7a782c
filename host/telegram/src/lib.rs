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
//! Each update is stored, and then waits in the queue of its chat and topic. A worker takes one item
//! of that queue at a time: it routes the item, runs a turn of the agent, and delivers the answer.
//! It saves each step before it takes it, so that a restart goes on where the last process stopped.

// Each group of modules uses only the groups above it.

// Telegram's API and formats, and the config.
mod api;
mod config;
mod html;
mod transcribe;
mod webhook;

// What the channel stores and knows.
mod health;
mod roles;
mod state;
mod team;

// What all the steps below share.
mod bot;

// The parts of a turn.
mod answer;
mod approvals;
mod deliver;
mod files;
mod gather;
mod progress;
mod prompt;
mod session;

// The way of an item through its queue.
mod route;
mod turn;
mod worker;

// The ways in.
mod agent;
mod channel;
mod receive;
mod request;
mod routes;
mod tools;

pub use agent::agent;
pub use channel::Channel;
pub use config::CONFIG_TABLES;
pub use team::{Paired, Team};
