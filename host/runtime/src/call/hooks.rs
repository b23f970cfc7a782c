//! What a layer above adds to the calls inside a call: more tools, and a say in each.

use std::fmt::Debug;

use futures_util::future::BoxFuture;

use crate::{Result, plugin::Tool, tool::Output};

/// Tools beside the host's, such as those of MCP servers. The host's take precedence.
pub trait ToolSource: Debug + Send + Sync {
    /// All that can be reached.
    fn list(&self) -> BoxFuture<'_, Vec<Tool>>;
    /// Those that a tool of this name would be among, which may take less work than all.
    fn candidates<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Vec<Tool>>>;
}

impl ToolSource for Vec<Tool> {
    fn list(&self) -> BoxFuture<'_, Vec<Tool>> {
        Box::pin(async { self.clone() })
    }

    fn candidates<'a>(&'a self, _: &'a str) -> BoxFuture<'a, Result<Vec<Tool>>> {
        Box::pin(async { Ok(self.clone()) })
    }
}

/// Makes an intercepted call, with these arguments.
pub type Proceed<'a> = Box<dyn FnOnce(String) -> BoxFuture<'a, Result<Output>> + Send + 'a>;

/// Stands between a tool and each tool that it calls, at any depth.
pub trait Interceptor: Send + Sync {
    /// Gets a call that its grant allows and whose arguments fit. If this fails, what the call has
    /// written is rolled back.
    fn intercept<'a>(
        &'a self,
        tool: &'a Tool,
        arguments: String,
        proceed: Proceed<'a>,
    ) -> BoxFuture<'a, Result<Output>>;
}
