//! Finds the model that a name refers to.

use std::{collections::HashMap, sync::Arc};

use toolcell::{Host, Result};

use crate::{agent::Agent, error::SessionError, model::Model, provider::Providers};

pub(crate) struct Models {
    /// The models that the program has named.
    pub(crate) named: HashMap<String, Arc<dyn Model>>,
    pub(crate) providers: Providers,
    /// A recording that answers in place of every model.
    pub(crate) replay: Option<Arc<dyn Model>>,
}

impl Models {
    /// Returns the name to record in the thread, and the model.
    pub(crate) fn find(
        &self,
        host: &Host,
        agent: &Agent,
        name: Option<&str>,
    ) -> Result<(String, Arc<dyn Model>)> {
        if let Some(replay) = &self.replay {
            return Ok(("replay".into(), Arc::clone(replay)));
        }
        let name = name.ok_or_else(|| SessionError::NoModel { agent: agent.name.clone() })?;
        let model = match self.named.get(name) {
            Some(model) => Arc::clone(model),
            None => Arc::new(self.providers.get(host, name)?),
        };
        Ok((name.into(), model))
    }
}
