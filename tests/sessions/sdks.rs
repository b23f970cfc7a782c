//! The vendors' own SDKs judge what we send, and what the stand-in answers.

use super::*;

#[test]
fn requests_have_the_sdks_types_and_the_sdks_read_the_stand_ins_answers() {
    for api in Api::ALL {
        let provider = Provider::answering(api, |request| {
            if history(request).to_string().contains("Looking.") {
                return Reply::text("done");
            }
            let read = |path: &str| ("read_file".into(), json!({ "path": path }).to_string());
            Reply::Say("Looking.".into(), ["a.png", "b.pdf", "missing"].map(read).into())
        });
        let world = World::new().file("a.png", b"\x89PNG\r\n\x1a\n\0\0").file("b.pdf", "%PDF-1.7");
        let world = world.with_config("agents.default.max_tokens = 1000");
        provider
            .run(&world, &["go", "--mount", ".", "--attach", "a.png", "--attach", "b.pdf"])
            .ok();
        provider.run(&world, &["again", "--session", "s"]).ok();
        let sent = provider.messages().to_string();
        assert_eq!(
            (sent.matches("iVBORw0KGgoAAA==").count(), sent.matches("JVBERi0xLjc=").count()),
            (2, 2),
            "{api:?}"
        );

        let mut judge = world.program(target_dir().join("clients/python/bin/python"));
        judge
            .arg(repository().join("tests/sessions/sdks.py"))
            .args([api.model(), &provider.base_url()]);
        let bodies = json!(provider.bodies()).to_string();
        let answer: Value =
            serde_json::from_str(&Ran::of(&mut judge, bodies.as_bytes()).ok()).unwrap();
        assert_eq!(answer, json!({ "text": "Looking.", "paths": ["a.png", "b.pdf", "missing"] }));
    }
}
