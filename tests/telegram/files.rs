//! Files and speech.

use super::*;

fn with_files(team: Team, files: &[(&str, &[u8])]) -> Team {
    team.api.state().files.extend(files.iter().map(|(id, bytes)| (id.to_string(), bytes.to_vec())));
    team
}

#[test]
fn photos_and_documents_are_the_senders_attachments() {
    let largest = vec![b'x'; 20 << 20];
    let team = with_files(
        Team::new(""),
        &[("photo", b"\xFF\xD8\xFFjpeg"), ("notes", b"private words"), ("largest", &largest)],
    );
    let sizes = json!([{ "file_id": "thumb", "width": 90, "height": 60 }, { "file_id": "photo", "width": 900, "height": 600 }]);
    team.send(ADA, GROUP, json!({ "photo": sizes, "media_group_id": "album" }));
    let notes = json!({ "file_id": "notes", "file_name": "../notes.txt" });
    team.send(
        ADA,
        GROUP,
        json!({ "document": notes, "media_group_id": "album", "caption": "@cell_bot look" }),
    );
    assert_eq!(team.shown(), "ok");
    assert_has!(team.request(), "data:image/jpeg;base64,/9j/anBlZw==", "notes.txt");
    let read = r#"call bash {"command":"cat /attachments/*/*.txt"}"#;
    assert_has!(team.ask(ADA, GROUP, read), "private words");
    assert!(!team.ask(BOB, GROUP, read).contains("private words"));
    team.send(BOB, GROUP, json!({ "text": format!("@cell_bot {read}"), "reply_to_message": { "from": user(ADA), "chat": chat(GROUP), "document": notes } }));
    assert_has!(team.shown(), "private words");

    team.api.fail("getFile", [error(429, "Too Many Requests")]);
    team.send(
        BOB,
        BOB,
        json!({ "document": { "file_id": "largest", "file_size": largest.len() } }),
    );
    team.next();
    assert_has!(team.turn(), "<attachments>", "20971520");
}

#[test]
fn claude_answers_a_greeting_a_photo_and_more_text_and_refuses_no_request() {
    let replies = ["Hi.", "A cat.", "It is grey."];
    let mut team = Team::with_model("anthropic/claude-test", "");
    team.model = Provider::new(Api::Claude, replies.map(Reply::text));
    team.api.state().files.insert("photo".into(), b"\xFF\xD8\xFFjpeg".into());
    team.start();
    team.pair(ADA, &["ada"]);
    team.write(ADA, ADA, "hello");
    team.send(ADA, ADA, json!({ "photo": [{ "file_id": "photo", "width": 9, "height": 6 }] }));
    team.write(ADA, ADA, "which colour?");
    assert_eq!([(); 3].map(|()| team.shown()), replies);
    assert_eq!(team.model.requests(), 3, "a refused request would have been made again");
    assert_has!(team.model.messages(), r#""type":"image""#, r#""type":"thinking""#);
}

#[test]
fn what_is_too_large_or_fails_becomes_a_note() {
    let team = with_files(
        Team::new(""),
        &[("broken", b""), ("unsized", &vec![0; (20 << 20) + 1]), ("voice", b"OggS")],
    );
    for (content, note) in [
        (
            json!({ "document": { "file_id": "huge", "file_name": "a.iso", "file_size": (20 << 20) + 1 } }),
            "(a.iso) did not arrive: it is too large",
        ),
        (json!({ "document": { "file_id": "unsized" } }), "file is too big"),
        (json!({ "document": { "file_id": "broken" } }), "did not arrive"),
        (
            json!({ "audio": { "file_id": "huge", "duration": 9000, "file_size": 1 << 30 } }),
            "9000 seconds long, could not be transcribed: it is too large",
        ),
        (
            json!({ "voice": { "file_id": "voice", "duration": 3 } }),
            "could not be transcribed: the transcription server has answered 404",
        ),
        (json!({ "story": { "chat": chat(BOB), "id": 1 } }), "the story can't be shown"),
    ] {
        team.send(ADA, ADA, content);
        assert_eq!(team.shown(), "ok");
        assert_has!(team.turn(), note);
        assert!(!team.turn().contains("<attachments>"));
    }
}

#[test]
fn a_transcript_is_the_message() {
    let ears = Web::new(|_, wire| wire.reply(200, "", br#"{"text": " say heard "}"#));
    let config = format!(
        "transcription_url = '{}'\ntranscription_model = 'ears'\ntranscription_key = 'own-key'",
        ears.url("/v1")
    );
    let team = with_files(Team::new(&config), &[("sound", b"the sound")]);
    for (key, kind, name) in [
        ("voice", "voice message", "speech.ogg"),
        ("audio", "audio file", "speech.mp3"),
        ("video_note", "video note", "speech.mp4"),
    ] {
        let mut message = json!({ key: { "file_id": "sound", "duration": 12 } });
        if key == "video_note" {
            message[key]["length"] = 240.into();
        }
        team.send(ADA, ADA, message);
        assert_eq!(team.shown(), "heard");
        assert_has!(team.turn(), format!("a transcript of the {kind}, which is 12 seconds long"));
        let heard = ears.last();
        assert_has!(
            format!("{}\n{}{}", heard.target, heard.headers, String::from_utf8_lossy(&heard.body)),
            "/v1/audio/transcriptions\n",
            "Bearer own-key",
            name,
            "\r\nthe sound\r\n",
            "\r\nears\r\n"
        );
    }
}

#[test]
fn a_transcription_that_hangs_can_be_stopped() {
    let ears = Web::new(|_, wire| wire.read(&mut [0]).map(drop));
    let team = with_files(
        Team::new(&format!("transcription_url = '{}'", ears.url("/v1"))),
        &[("sound", b"the sound")],
    );
    team.send(ADA, ADA, json!({ "voice": { "file_id": "sound", "duration": 1 } }));
    eventually("it has begun", || ears.seen().iter().any(|request| !request.body.is_empty()));
    assert_eq!((team.ask(ADA, ADA, "/stop"), team.model.bodies().len()), ("Stopped.".into(), 0));
    assert!(
        !ears.last().headers.contains("authorization"),
        "OpenAI's key is not for another server"
    );
}

fn send_file(arguments: Value) -> String {
    format!("call telegram_send_file {arguments}")
}

#[test]
fn the_agent_sends_a_file_as_a_document_or_a_photo() {
    let team = Team::new("");
    team.ask(
        ADA,
        FORUM,
        r#"call bash {"command":"mkdir out; printf '\\x89PNG\\r\\n\\0' > 'out/é \"1\".png'"}"#,
    );
    let mut flood = error(429, "Too Many Requests: retry after 1");
    flood["parameters"] = json!({ "retry_after": 1 });
    team.api.fail("sendDocument", [flood]);
    for (as_photo, field) in [(false, "document"), (true, "photo")] {
        let call = send_file(
            json!({ "path": "out/é \"1\".png", "caption": "<b> as written", "as_photo": as_photo }),
        );
        team.send(ADA, FORUM, json!({ "text": format!("@cell_bot {call}"), "message_thread_id": 7, "is_topic_message": true }));
        let sent = team.next();
        assert!(sent[field].is_string(), "{sent}");
        assert_eq!(
            (&sent["chat_id"], &sent["message_thread_id"], &sent["file_name"], &sent["shown"]),
            (&json!(FORUM), &json!(7), &json!("é \"1\".png"), &json!("<b> as written"))
        );
        assert_eq!(team.api.state().upload(&sent), b"\x89PNG\r\n\0");
        assert_has!(team.shown(), "is in the chat now");
    }
}

#[test]
fn a_file_that_may_have_been_sent_before_a_crash_is_not_sent_again() {
    let mut team = Team::new("");
    team.ask(ADA, ADA, r#"call write_file {"path":"a","content":"words"}"#);
    team.api.fail("sendDocument", vec![error(502, "Bad Gateway"); 99]);
    team.write(ADA, ADA, &send_file(json!({ "path": "a" })));
    eventually("it has tried", || team.log().contains("Bad Gateway"));
    team.kill();
    team.api.fail("sendDocument", []);
    team.start();
    assert_has!(team.shown(), "interrupted");
    assert!(team.api.state().uploads.is_empty());
}

#[test]
fn it_sends_only_what_the_member_may_read_and_telegram_takes() {
    let mut team = Team::set_up("[telegram.roles.talker]\nfiles = 'none'");
    for (name, content) in [(".env", "KEY=hidden"), ("notes", "words"), ("empty", "")] {
        team.world.write(name, content);
    }
    std::os::unix::fs::symlink(".env", team.world.dir.join("link")).unwrap();
    std::fs::write(team.world.beside("outside"), "outside").unwrap();
    for (name, size) in [("largest", 50_000_000), ("larger", 50_000_001), ("large.png", 10_000_001)]
    {
        std::fs::File::create(team.world.dir.join(name)).unwrap().set_len(size).unwrap();
    }
    team.api.state().files.insert("own".into(), b"private words".into());
    team.start_with(&["--mount", "."]);
    team.pair(ADA, &["ada"]);
    team.pair(BOB, &["bob"]);
    team.pair(EVE, &["eve", "--role", "talker"]);
    team.send(ADA, GROUP, json!({ "caption": r#"@cell_bot call bash {"command":"ls /attachments/*/*"}"#, "document": { "file_id": "own", "file_name": "own.txt" } }));
    let listed = team.shown();
    let attached = listed.lines().next().unwrap();

    for (who, arguments, why) in [
        (BOB, json!({ "path": ".env" }), "hidden"),
        (BOB, json!({ "path": "link" }), "hidden"),
        (BOB, json!({ "path": "../outside" }), "outside"),
        (BOB, json!({ "path": attached }), "/attachments"),
        (BOB, json!({ "path": "." }), "directory"),
        (BOB, json!({ "path": "empty" }), "is empty"),
        (BOB, json!({ "path": "larger" }), "up to 50 MB"),
        (BOB, json!({ "path": "large.png", "as_photo": true }), "up to 10 MB"),
        (BOB, json!({ "path": "notes", "as_photo": true }), "IMAGE_PROCESS_FAILED"),
        (BOB, json!({ "path": "notes", "caption": "é".repeat(1025) }), "1024"),
        (EVE, json!({ "path": "notes" }), "the member `eve` may not"),
    ] {
        assert_has!(team.ask(who, GROUP, &send_file(arguments)), why);
    }
    assert!(team.api.state().uploads.is_empty());

    for (path, size) in [(attached, 13), ("largest", 50_000_000)] {
        let call = send_file(json!({ "path": path, "caption": "é".repeat(1024) }));
        team.write(ADA, GROUP, &format!("@cell_bot {call}"));
        let sent = team.next();
        assert_eq!(team.api.state().upload(&sent).len(), size);
        team.next();
    }
}

#[test]
fn the_default_transcriber_is_openais_current_one_and_is_told_the_format() {
    let ears =
        Web::new(|_, wire| wire.reply(200, "", br#"{"text": "say heard", "languages": []}"#));
    let team = with_files(
        Team::new(&format!("transcription_url = '{}'", ears.url("/v1"))),
        &[("sound", b"OggS")],
    );
    team.send(
        ADA,
        ADA,
        json!({ "audio": { "file_id": "sound", "duration": 1, "file_name": "Talk.OPUS" } }),
    );
    assert_eq!(team.shown(), "heard");
    assert_has!(
        String::from_utf8_lossy(&ears.last().body),
        "name=\"model\"\r\n\r\ngpt-transcribe\r\n",
        "name=\"response_format\"\r\n\r\njson\r\n",
        "filename=\"speech.ogg\"\r\nContent-Type: audio/ogg\r\n"
    );
}
