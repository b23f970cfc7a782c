//! Errors carry data, so that no program has to read their messages.

use std::error::Error as _;

use toolcell::{NativeTool, Remedy};

use crate::support::*;

#[test]
fn an_error_has_its_remedy() {
    let cell = World::new().mount(Held);
    let missing = Cell::wait(cell.host.sandbox().name("none").get()).unwrap_err();
    assert_eq!(missing.remedy(), Some(&Remedy::ListSandboxes));
    let sandbox = cell.sandbox.name().into();
    assert_eq!(cell.rewind(9).unwrap_err().remedy(), Some(&Remedy::ListRevisions { sandbox }));
}

#[test]
fn the_error_of_a_native_tool_is_the_source() {
    let failing = NativeTool::new("parse", "", json!({}), |_| async {
        Ok("x".parse::<u8>()?.to_string().into())
    });
    let cell = World::new().hosted(Held, |host| host.tool(failing));
    assert!(cell.err("parse", json!({})).source().unwrap().is::<std::num::ParseIntError>());
}

#[test]
fn a_refusal_names_the_embedders_own_way_to_lift_it() {
    let cell = World::new().hosted(Held, |host| {
        host.hints(|remedy| match remedy {
            Remedy::Grant { plugin, value, .. } => Some(format!("/allow {plugin} {value}")),
            _ => None,
        })
    });
    assert_has!(
        cell.refused(json!(["call", "tree", {}]), "Denied"),
        "in the config, or /allow probe tree"
    );
    assert_has!(
        cell.note("write_file", json!({ "path": "a", "content": "" })),
        "until the user applies it"
    );
}

#[test]
fn a_limit_has_its_key() {
    let cell = limited("sandbox_size = 1000");
    let error = Cell::wait(cell.sandbox.write("a", "x".repeat(2000))).unwrap_err();
    assert_eq!(error.limit_key(), Some("limits.sandbox_size"));
    let error = limited("memory = '64KiB'").err("run", json!({ "steps": [] }));
    assert_eq!(error.limit_key(), Some("limits.memory"));
}

#[test]
fn a_conflict_has_its_paths() {
    let cell = World::new().file("a", "old\n").mount(Held);
    Cell::wait(cell.sandbox.write("a", "sandbox\n")).unwrap();
    cell.write("a", "user\n");
    let error = cell.apply(Apply::default()).unwrap_err();
    assert_eq!(
        (error.conflicts(), error.remedy()),
        (&["a".to_owned()][..], Some(&Remedy::ForceApply))
    );
}
