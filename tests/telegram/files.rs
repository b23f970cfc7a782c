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
    let sizes = json!([{ "file_id": "thumb", "width": 90 }, { "file_id": "photo", "width": 900 }]);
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
        (json!({ "sticker": { "emoji": "x" } }), "the sticker can't be shown"),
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
        team.send(ADA, ADA, json!({ key: { "file_id": "sound", "duration": 12 } }));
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
    team.send(ADA, ADA, json!({ "voice": { "file_id": "sound" } }));
    eventually("it has begun", || ears.seen().iter().any(|request| !request.body.is_empty()));
    assert_eq!((team.ask(ADA, ADA, "/stop"), team.model.bodies().len()), ("Stopped.".into(), 0));
    assert!(
        !ears.last().headers.contains("authorization"),
        "OpenAI's key is not for another server"
    );
}
