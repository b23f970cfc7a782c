//! Which server gets a voice message, and with which key.

use super::*;

fn transcriber() -> Web {
    Web::new(|_, wire| wire.reply(200, "", br#"{"text": "say heard"}"#))
}

/// A table that puts this server in place of a built-in provider.
fn provider(name: &str, api: &str, url: &str) -> String {
    format!(
        "[providers.{name}]\napi = '{api}'\nurl = '{url}'\napi_key = 'table-key'\nheaders = {{ X-Team = 'docs' }}"
    )
}

/// Starts the bot and sends it a voice message. `OPENAI_BASE_URL` leads to `team.model`.
fn speak(team: &mut Team) {
    team.api.state().files.insert("sound".into(), b"OggS".into());
    team.start();
    team.pair(ADA, &["ada"]);
    team.send(ADA, ADA, json!({ "voice": { "file_id": "sound", "duration": 1 } }));
    team.next();
}

/// The headers of each request for a transcription.
fn transcriptions(server: &Web) -> Vec<String> {
    let mut requests = server.seen();
    requests.retain(|request| request.target.starts_with("/v1/audio/transcriptions"));
    requests.into_iter().map(|request| request.headers).collect()
}

#[test]
fn unasked_speech_goes_to_the_provider_that_the_text_goes_to() {
    for (model, api) in [("openai-chat/m", Api::OpenAi), ("openai-responses/m", Api::Responses)] {
        let unused = transcriber();
        let mut team = Team::with_model(model, &provider("openai", "openai", &unused.url("/v1")));
        team.model = Provider::new(api, []);
        speak(&mut team);
        assert_has!(transcriptions(&team.model.web)[0], "Bearer test-key-0123");
        assert_eq!(unused.count(), 0);
    }

    let own = Provider::new(Api::OpenAi, []);
    let mut team = Team::set_up(&provider("OpenAI", "openai", &own.base_url()));
    speak(&mut team);
    assert_has!(transcriptions(&own.web)[0], "Bearer table-key", "x-team: docs");
    assert_eq!(team.model.web.count(), 0);
}

#[test]
fn unasked_speech_goes_nowhere_if_the_model_is_of_another_provider_or_api() {
    for (name, setting, api) in
        [("own", "openai", Api::OpenAi), ("openai", "anthropic", Api::Anthropic)]
    {
        let own = Provider::new(api, []);
        let config = provider(name, setting, &own.base_url());
        let mut team = Team::with_model(&format!("{name}/m"), &config);
        speak(&mut team);
        assert_has!(own.messages(), "the operator has set no `transcription_model`");
        assert_eq!((own.requests(), team.model.web.count()), (1, 0));
    }
}

#[test]
fn a_transcription_model_is_of_the_provider_openai_as_the_config_has_it() {
    let ears = transcriber();
    let table = provider("openai", "openai", &ears.url("/v1?version=1"));
    let config = format!("transcription_model = 'ears'\n{table}");
    let mut team = Team::with_model("anthropic/m", &config);
    team.model = Provider::new(Api::Anthropic, []);
    speak(&mut team);
    assert_has!(team.turn(), "say heard");
    assert_eq!(ears.last().target, "/v1/audio/transcriptions?version=1");
    assert_has!(ears.last().headers, "Bearer table-key");
}

#[test]
fn a_key_goes_only_to_the_server_that_it_is_set_for() {
    let ears = transcriber();
    let own = Provider::new(Api::OpenAi, []);
    let table = provider("openai", "openai", &own.base_url());
    speak(&mut Team::set_up(&format!("transcription_url = '{}'\n{table}", ears.url("/v1"))));
    let headers = ears.last().headers;
    assert!(!headers.contains("authorization") && !headers.contains("x-team"), "{headers}");

    let mut team = Team::set_up("transcription_key = 'own-key'");
    speak(&mut team);
    assert_has!(transcriptions(&team.model.web)[0], "Bearer own-key");

    for (setting, api) in [("transcription_key", "openai"), ("transcription_model", "anthropic")] {
        let table = provider("openai", api, &own.base_url());
        let team = Team::set_up(&format!("{setting} = 'own'\n{table}"));
        let refused = Ran::of(&mut team.command(&["telegram"]), b"").fails(2);
        assert_has!(refused, "[providers.openai]", "`transcription_url`");
    }
}
