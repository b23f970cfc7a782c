//! Tools that are functions of the embedder.

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
    time::Duration,
};

use toolcell::{NativeCall, NativeTool, Sandbox};

use super::*;

async fn write_a(call: &NativeCall) -> toolcell::Result<toolcell::Output> {
    call.call("write_file", json!({ "path": "a", "content": "1" })).await
}

#[test]
fn one_is_a_transaction_like_any_other_and_the_shell_can_call_it() {
    let schema = json!({ "type": "object", "properties": { "then": { "type": "string" } }, "required": ["then"] });
    let tool = NativeTool::new("native", "", schema, async |call| {
        write_a(&call).await?;
        match call.arguments()["then"].as_str().unwrap() {
            "fail" => Err("no good".into()),
            "panic" => panic!("on purpose"),
            "hang" => std::future::pending().await,
            "give up" => {
                let slow =
                    call.call("run", json!({ "steps": [["write", "b", "1"], ["sleep", 100_000]] }));
                Ok(tokio::time::timeout(Duration::from_millis(50), slow)
                    .await
                    .is_ok()
                    .to_string()
                    .into())
            }
            _ => Ok(json!([call.member(), call.session()]).into()),
        }
    });
    let cell = World::new().hosted(Held, |host| host.tool(tool.clone()));
    let native = |then: &str| Call::new("native", json!({ "then": then }));
    let failures = [
        (native("fail"), ErrorKind::Tool),
        (native("panic"), ErrorKind::Trap),
        (native("give up"), ErrorKind::Trap),
        (native("hang").timeout(Duration::from_millis(200)), ErrorKind::Timeout),
    ];
    for (call, kind) in failures {
        assert_eq!((cell.send(call).unwrap_err().kind(), cell.held()), (kind, 0));
    }
    assert_eq!(cell.err("native", json!({})).kind(), ErrorKind::InvalidArguments);
    assert_has!(
        cell.send(native("").member(Member::new("m").tools(["native"]))).unwrap_err(),
        "the member `m` may not"
    );
    assert_eq!(cell.sh(r#"tool native '{"then":""}' | jq -c . && cat a"#), "[null,null]\n1");
    assert_eq!(
        cell.send(native("").member(everything("m")).session("s")).unwrap().text(),
        r#"["m","s"]"#
    );

    let reader = World::new().hosted(Held, |host| host.tool(tool.clone().read_only()));
    assert_has!(reader.send(native("")).unwrap_err(), "read-only");
    assert_has!(
        Cell::wait(World::new().builder().tool(tool.clone()).tool(tool).build()).unwrap_err(),
        "named `native` already"
    );
}

#[test]
fn entering_the_sandbox_from_inside_is_an_error_and_not_a_deadlock() {
    static SANDBOX: OnceLock<Sandbox> = OnceLock::new();
    let tool = NativeTool::new("enter", "", json!({}), async |_| {
        let sandbox = SANDBOX.get().unwrap();
        let tried = [
            sandbox.write("a", "1").await,
            sandbox.read("a").await.map(drop),
            sandbox.snapshot().await.map(drop),
        ];
        Ok(String::from_iter(tried.map(|tried| tried.unwrap_err().to_string())).into())
    });
    let cell = World::new().hosted(Held, |host| host.tool(tool));
    SANDBOX.set(cell.sandbox.clone()).unwrap();
    assert_eq!(cell.ok("enter", json!({})).matches("NativeCall::call").count(), 3);
}

#[test]
fn a_named_call_of_one_starts_twice_only_if_it_is_repeatable() {
    for (is_repeatable, starts) in [(false, 1), (true, 2)] {
        let count = Arc::new(AtomicU32::new(0));
        let own = Arc::clone(&count);
        let tool = NativeTool::new("hang", "", json!({}), move |_| {
            own.fetch_add(1, SeqCst);
            std::future::pending()
        });
        let cell = World::new()
            .hosted(Held, |host| host.tool(if is_repeatable { tool.repeatable() } else { tool }));
        let attempt = || {
            cell.send(
                Call::new("hang", json!({})).named("once").timeout(Duration::from_millis(500)),
            )
            .unwrap_err()
            .kind()
        };
        assert_eq!(
            [attempt(), attempt()],
            [
                ErrorKind::Timeout,
                if is_repeatable { ErrorKind::Timeout } else { ErrorKind::Interrupted }
            ]
        );
        assert_eq!(count.load(SeqCst), starts);
    }
}
