//! One operation of a store's backend, as work for the pipeline.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::SemaphorePermit;
use toolcell_sandbox::{Tenant, Usage};

use super::{
    backend::{Backend, BackendConfig, TenantBackend},
    instance::{BackendInstance, Operated, Operation, operate},
};
use crate::{
    Error, ErrorKind, Result,
    call::{
        Action, CallContext, CallInfo, Principal, Services,
        imports::backend_bindings::exports::toolcell::plugin::backend::Error as Refusal,
        pipeline::{self, Begun, Note, Plan, Request, Work},
    },
    net::Mask,
    policy::{Access, Secret},
};

/// Why an operation gave no answer.
pub(super) enum BackendFailure {
    /// It was never begun.
    Unable(Error),
    /// It crashed, ran out of time or did not commit, and may have done part of its work.
    Stopped(Error),
    Refused(Refusal),
}

/// Runs `operation` in a transaction on the backend's own sandbox, on the clock of the call `info`.
pub(super) async fn run<T: Send>(
    services: &Arc<Services>,
    tenant: &Tenant,
    info: &Arc<CallInfo>,
    backend: &Backend,
    writes: bool,
    operation: impl Operation<Result<T, Refusal>>,
) -> Result<T, BackendFailure> {
    let own = backend.for_tenant(services, tenant).await.map_err(BackendFailure::Unable)?;
    let mut work = BackendWork {
        services,
        tenant,
        info,
        backend,
        own: &own,
        writes,
        permits: Vec::new(),
        operation: Some(operation),
        answer: None,
    };
    // The call that uses the store has been authorized. The backend acts for the operator, and has
    // neither that call's name nor its slots.
    let principal = Principal::operator(tenant.clone());
    let request = Request {
        services,
        principal: &principal,
        sandbox: &own.sandbox,
        info,
        name: None,
        slots: None,
    };
    let result = pipeline::run(request, &mut work).await;
    match (work.answer, result) {
        (Some(Err(refusal)), _) => Err(BackendFailure::Refused(refusal)),
        (_, Err(error)) if work.operation.is_some() => Err(BackendFailure::Unable(error)),
        (_, Err(error)) => Err(BackendFailure::Stopped(error)),
        (Some(Ok(answer)), Ok(())) => Ok(answer),
        (None, Ok(())) => unreachable!("work without a name succeeds only by running"),
    }
}

struct BackendWork<'a, T, O> {
    services: &'a Services,
    tenant: &'a Tenant,
    info: &'a CallInfo,
    backend: &'a Backend,
    own: &'a TenantBackend,
    writes: bool,
    /// These are held until the work has committed.
    permits: Vec<SemaphorePermit<'a>>,
    /// Taken when the guest is entered.
    operation: Option<O>,
    answer: Option<Result<T, Refusal>>,
}

impl<T: Send, O: Operation<Result<T, Refusal>>> Work for BackendWork<'_, T, O> {
    fn name(&self) -> &str {
        "store"
    }

    fn action(&self) -> Option<Action<'_>> {
        None
    }

    fn prepare(&mut self) -> BoxFuture<'_, Result<Plan>> {
        Box::pin(async move {
            let runner = &self.services.runner;
            let plugin = &self.backend.tool.0.plugin;
            let compiling = self.info.clock.pause();
            runner.ready(plugin).await?;
            drop(compiling);
            self.permits.push(runner.engine.acquire(&self.own.turns).await?);
            // Nobody can tell whether a shell line only reads.
            let may_write = self.writes || !plugin.allowed.commands.is_empty();
            Ok(Plan {
                writes: (has_files(self.backend) && may_write).into(),
                purpose: None,
                usage: Usage::default(),
            })
        })
    }

    fn arguments(&self) -> &str {
        ""
    }

    fn run<'a>(&'a mut self, begun: Begun<'a>) -> BoxFuture<'a, Result<Usage>> {
        Box::pin(async move {
            let Self { services, tenant, backend, .. } = *self;
            let pool = &services.backends.pool;
            self.permits.push(services.runner.engine.acquire(&pool.running).await?);
            let (kept, config) = take_instance(services, tenant, backend).await?;
            let mut context = CallContext::new(&begun, backend.tool.clone());
            context.grant.only = None;
            context.backend = Some(Arc::clone(&config));

            let operation = self.operation.take().expect("the pipeline runs its work once");
            let operated = operate(&services.runner, context, kept, operation).await;
            let mask = |text: &str| {
                Mask::new(services.known_secrets().chain(config.secrets.clone())).text(text)
            };
            let Operated { answer, refusal, instance } = operated.map_err(|error| {
                pool.drop_all(tenant, &backend.store);
                Error::new(error.kind(), mask(&error.to_string()))
            })?;
            match &answer {
                // Its open files belong to this transaction.
                _ if has_files(backend) => drop(instance),
                Ok(_) | Err(Refusal::Conflict(_) | Refusal::NotSupported(_)) => {
                    pool.keep(tenant, &backend.store, instance, Arc::clone(&config));
                }
                // The connections of the other instances are likely to be dead too.
                Err(_) => pool.drop_all(tenant, &backend.store),
            }

            let Err(refused) = self.answer.insert(answer) else { return Ok(Usage::default()) };
            let (Refusal::NotSupported(why)
            | Refusal::Conflict(why)
            | Refusal::Limit(why)
            | Refusal::OutcomeUnknown(why)
            | Refusal::Other(why)) = refused;
            let is_said = why.contains(refusal.trim_matches(['\n', '(', ')']));
            *why = format!("{:.4000}{}", mask(why), if is_said { "" } else { &refusal });
            Err(Error::new(ErrorKind::Backend, why.as_str()))
        })
    }

    fn note(&mut self, note: Note) -> Result<()> {
        if let Note::Unapplied(why) = note {
            tracing::warn!(
                "the store `{}` has not all reached its directory yet: {why}",
                self.backend.store
            );
        }
        Ok(())
    }
}

fn has_files(backend: &Backend) -> bool {
    backend.tool.0.plugin.allowed.files == Access::Write
}

/// Returns the backend's current config, and an idle instance that was made with that config.
async fn take_instance(
    services: &Services,
    tenant: &Tenant,
    backend: &Backend,
) -> Result<(Option<BackendInstance>, Arc<BackendConfig>)> {
    match services.backends.pool.take(tenant, &backend.store) {
        Some((instance, config)) if !backend.templates().any(Secret::may_change) => {
            Ok((Some(instance), config))
        }
        idle => {
            let config = Arc::new(backend.config(&services.network, tenant).await?);
            let idle = idle.filter(|(_, old)| old.config == config.config);
            Ok((idle.map(|(instance, _)| instance), config))
        }
    }
}
