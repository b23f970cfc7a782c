//! A plugin's life: written, tested, installed, published and reloaded; and any component as one.

mod authoring;
mod cases;
mod components;
mod installing;
mod policies;
pub(crate) mod registries;
mod reloading;

use toolcell_test_guests::STOCK;

use crate::support::*;

fn act(how: &str, what: impl ToString) -> Value {
    json!({ "how": how, "what": what.to_string() })
}

/// With `stock`, and these grants of it.
fn with_stock(world: World, grants: &[&str]) -> Cell {
    world.hosted(Held, |host| {
        grants.iter().fold(host.plugin(STOCK), |host, grant| host.grant(format!("stock.{grant}")))
    })
}
