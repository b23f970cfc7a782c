//! Agents as tools.

use toolcell_agent::Workspace;

use super::*;

fn is_helper(asked: &Asked) -> bool {
    asked.system.as_deref() == Some("You are helper.")
}

fn staged(
    helper: Agent,
    config: &str,
    of_helper: impl Fn(&Asked) -> Answer + Send + Sync + 'static,
) -> Stage {
    let main = script([write("before", "1"), call("helper", json!({ "prompt": "help" }))]);
    let model = move |asked: &Asked| if is_helper(asked) { of_helper(asked) } else { main(asked) };
    Stage::with(World::new().configured(config, Held), model, |sessions| {
        sessions.agent(agent("main").subagents(["helper"])).agent(helper)
    })
}

#[test]
fn a_subagent_inherits_forks_or_has_its_own_sandbox() {
    for (workspace, sees, held) in
        [(Workspace::Inherit, true, 2), (Workspace::Fork, true, 1), (Workspace::Own, false, 1)]
    {
        let helper = Agent::new("helper")
            .prompt("You are helper.")
            .description("Helps.")
            .sandbox(workspace)
            .tools(["read_file", "write_file"]);
        let stage = staged(helper, "", |asked| match turn(asked) {
            0 => call("read_file", json!({ "path": "before" }))
                .call("write_file", json!({ "path": "own", "content": "" })),
            _ => {
                say(&format!("{} tools, sees: {}", asked.tools.len(), !results(asked)[0].is_error))
            }
        });
        let session = stage.session();
        let outcome = run(&session, "go");
        assert_eq!(
            (&stage.results()[1], stage.held(), stage.sandboxes()),
            (&format!("2 tools, sees: {sees}"), held, 1)
        );
        assert_eq!((outcome.turns, outcome.usage.input), (3, 50));
        assert_has!(stage.last().tools.last().unwrap().description(), "Helps.");

        let child =
            Cell::wait(stage.sessions.get(&Cell::wait(stage.sessions.list(None, 1)).unwrap()[0]))
                .unwrap();
        assert_eq!(info(&child).parent.as_deref(), Some(session.id()));
        assert_has!(Cell::wait(child.run().into_future()).unwrap_err(), "is a subagent");
        Cell::wait(session.remove()).unwrap();
        assert_eq!(
            (Cell::wait(stage.sessions.list(None, 9)).unwrap().len(), stage.sandboxes()),
            (0, 1)
        );
    }
}

#[test]
fn depth_is_bounded() {
    let stage = staged(
        agent("helper").subagents(["helper"]),
        "[sessions]\nmax_depth = 2",
        script([call("helper", json!({ "prompt": "deeper" }))]),
    );
    assert_eq!(run(&stage.session(), "go").usage.input, 70);
    assert_eq!(Cell::wait(stage.sessions.list(None, 9)).unwrap().len(), 3);
    assert_eq!(
        stage
            .asked()
            .iter()
            .flat_map(results)
            .filter(|result| result.text().contains("no tool named `helper`"))
            .count(),
        1
    );
}

#[test]
fn its_failure_is_a_result_and_it_has_no_more_rights_than_the_turn() {
    for (helper, told) in [
        (agent("helper").max_turns(1), "ended as max_turns"),
        (agent("helper").model("nope"), "can't run"),
    ] {
        let stage = staged(helper, "", |_| write("own", ""));
        let reader = Member::new("reader").tools(["*"]).files(Access::Read);
        assert_eq!(
            (run(&stage.session(), Input::new("go").member(reader)).reason, stage.held()),
            (Reason::Completed, 0)
        );
        assert_has!(stage.results()[1], told);
    }
}

#[test]
fn cancelling_its_caller_ends_it_and_removes_its_sandbox() {
    let stage = staged(agent("helper").sandbox(Workspace::Fork), "", |_| {
        call("run", json!({ "steps": [["sleep", 100_000]] }))
    });
    let session = stage.session();
    let running = start(&session, "go");
    let newest = || {
        Cell::wait(stage.sessions.get(&Cell::wait(stage.sessions.list(None, 1)).unwrap()[0]))
            .unwrap()
    };
    eventually("it has answered", || {
        info(&newest()).parent.is_some() && info(&newest()).turns == 1
    });
    Cell::wait(session.cancel()).unwrap();
    let outcome = Cell::wait(running).unwrap();
    assert_eq!(
        (outcome.reason, outcome.usage.input, stage.sandboxes()),
        (Reason::Cancelled, 30, 1)
    );
    assert_eq!(info(&newest()).status, Status::Ended(Reason::Cancelled));
}
