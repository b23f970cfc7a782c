//! Testing a model and hooks of one's own, without a host or a session.

use toolcell_agent::{
    Context, File, Flow, Hooks, Message, Model, ToolCall, Verdict, Wire, async_trait,
};

use super::*;

/// Streams and answers the last tool result, or else the last message, in capitals.
struct Shout;

#[async_trait]
impl Model for Shout {
    async fn answer(&self, request: Asked) -> toolcell::Result<Answer> {
        let heard = match results(&request).pop() {
            Some(result) => result.text(),
            None => request.messages.last().unwrap().text(),
        };
        let system = request.system.as_deref().unwrap_or_default();
        request.stream(system);
        request.stream(&heard.to_uppercase());
        Ok(Answer::new().text(format!("{system}{}", heard.to_uppercase())))
    }
}

#[test]
fn a_model_can_be_asked_without_a_session() {
    let streamed = Arc::<Mutex<Vec<String>>>::default();
    let log = Arc::clone(&streamed);
    let mut request =
        Asked::new([Message::user("hi"), Message::assistant("HI"), Message::user("ho")])
            .on_stream(move |text| log.lock().unwrap().push(text.into()));
    request.system = Some("> ".into());
    assert_eq!(Cell::wait(Shout.answer(request)).unwrap(), Answer::new().text("> HO"));
    assert_eq!(*streamed.lock().unwrap(), ["> ", "HO"]);

    let image = File::new("a.png", "image/png", b"png");
    assert_eq!(&*image.base64, "cG5n");
    let call = ToolCall::new("c1", "read_file", json!({ "path": "a" }));
    let request = Asked::new([
        Message::new(Role::User, vec![Part::File(image)]),
        Message::new(Role::Assistant, vec![Part::Call(call)]),
        Message::new(Role::User, vec![Part::Result(ToolResult::new("c1", "text"))]),
    ]);
    assert_eq!(Cell::wait(Shout.answer(request)).unwrap(), Answer::new().text("TEXT"));
}

/// Lets only Ada use the shell, and counts the calls that fail.
struct Policy;

#[async_trait]
impl Hooks for Policy {
    async fn before_tool(
        &self,
        context: &mut Context,
        call: &ToolCall,
    ) -> toolcell::Result<Verdict> {
        if call.tool == "bash" && context.member.as_deref() != Some("ada") {
            return Ok(Verdict::Deny(format!("not in {}", context.session)));
        }
        Ok(Verdict::Allow)
    }

    async fn after_tool(
        &self,
        context: &mut Context,
        _: &ToolCall,
        result: &mut ToolResult,
    ) -> toolcell::Result<Flow> {
        let failures = context.state["failures"].as_u64().unwrap_or(0);
        context.state["failures"] = json!(failures + u64::from(result.is_error));
        Ok(Flow::Continue)
    }
}

#[test]
fn hooks_can_be_called_without_a_session() {
    let mut context = Context::new("s-1", "main");
    let call = ToolCall::new("c1", "bash", json!({ "command": "ls" }));
    let verdict = Cell::wait(Policy.before_tool(&mut context, &call)).unwrap();
    assert_eq!(verdict, Verdict::Deny("not in s-1".into()));
    context.member = Some("ada".into());
    assert_eq!(Cell::wait(Policy.before_tool(&mut context, &call)).unwrap(), Verdict::Allow);

    for mut result in [ToolResult::error("c1", "no"), ToolResult::new("c1", "yes")] {
        Cell::wait(Policy.after_tool(&mut context, &call, &mut result)).unwrap();
    }
    assert_eq!(context.state, json!({ "failures": 1 }));
}

#[test]
fn the_answers_of_a_recording_can_be_decoded() {
    let event = |delta: Value, finish_reason: Value| {
        let event = json!({ "choices": [{ "delta": delta, "finish_reason": finish_reason }] });
        format!("{}\n", json!({ "ctx": "main", "provider": "openai", "event": event }))
    };
    let recording = event(json!({ "content": "Hel" }), Value::Null)
        + &event(json!({ "content": "lo" }), json!("length"));
    let answers = Wire::answers(recording.as_bytes()).unwrap();
    let [only] = &answers[..] else { panic!("{answers:?}") };
    assert_eq!(only.answer.parts, [Part::Text("Hello".into())]);
    assert_eq!(only.streamed, "Hello");
    assert_eq!(only.faults, ["the answer was cut short (length)"]);
    assert_has!(Wire::answers(br#"{"note":"run start","format":99}"#).unwrap_err(), "format 99");
}
