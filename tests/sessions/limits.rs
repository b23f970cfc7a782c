//! A session's limits, at them and just past them. Those on turns, depth, retries and reading
//! attachments are tested with their subjects.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use toolcell_agent::Upload;

use super::*;

#[test]
fn an_attachment_may_have_attachment_size() {
    let cell = World::new().configured("[sessions]\nattachment_size = 1000", Held);
    let stage = Stage::with(cell, script([]), |sessions| sessions);
    let of_size = |size: usize| {
        let content = vec![b'x'; size];
        Cell::wait(stage.sessions.attach(Upload::new("a.txt"), &content[..]))
    };
    assert_eq!(of_size(1000).unwrap().size, 1000);
    let error = of_size(1001).unwrap_err();
    assert_has!(error, "1000 bytes", "`attachment_size`");
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn up_to_20_images_are_sent_and_the_others_named() {
    let provider = Provider::new(Api::OpenAi, []);
    let stage = provider.stage(World::new().mount(Held));
    let session = stage.session();
    let send = |numbers: std::ops::RangeInclusive<u8>| {
        let input = numbers.fold(Input::new("look").member(everything("a")), |input, number| {
            let (upload, image) = (
                Upload::new(format!("shot-{number}.png")).member("a"),
                [b"\x89PNG\r\n\x1a\n".as_slice(), &[number]].concat(),
            );
            input.attach(Cell::wait(stage.sessions.attach(upload, &image[..])).unwrap().id)
        });
        assert_eq!(run(&session, input).reason, Reason::Completed);
        let sent = provider.messages().to_string();
        (sent.matches("data:image/png").count(), sent.matches("is not shown").count())
    };
    assert_eq!([1..=1, 2..=20, 21..=21, 22..=42].map(send), [(1, 0), (20, 0), (10, 11), (20, 22)]);
    assert_has!(provider.messages(), r#"shot-1.png\" is not shown"#);
}

#[test]
fn a_summary_is_asked_for_at_four_fifths_of_the_context_window() {
    let is_summarised = |tokens: u64| {
        let has_written = AtomicBool::new(false);
        let model = move |_: &Asked| match has_written.swap(true, SeqCst) {
            false => write("a", &"x".repeat(4000)).tokens(tokens - 10, 10),
            true => say("done"),
        };
        let stage = Stage::with(World::new().mount(Held), model, |sessions| {
            sessions.agent(agent("main").context_window(2000))
        });
        assert_eq!(run(&stage.session(), "the task").reason, Reason::Completed);
        stage.last().messages[0].text().contains("<summary>")
    };
    assert_eq!([1599, 1600].map(is_summarised), [false, true]);
}
