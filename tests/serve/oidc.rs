//! Tokens that an issuer has signed.

use std::sync::{Arc, Mutex};

use jsonwebtoken::{Algorithm, EncodingKey, Header, encode, get_current_timestamp, jwk::Jwk};

use super::*;

fn key() -> EncodingKey {
    EncodingKey::from_ec_der(
        &rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap().serialize_der(),
    )
}

fn published(id: &str, key: &EncodingKey) -> Value {
    let mut jwk = json!(Jwk::from_encoding_key(key, Algorithm::ES256).unwrap());
    jwk["kid"] = id.into();
    json!({ "keys": [{ "kty": "future" }, { "kty": "oct", "kid": "shared", "k": "c2VjcmV0" }, jwk] })
}

/// A good token, but for `changes`. A null leaves a claim out.
fn token(algorithm: Algorithm, id: &str, key: &EncodingKey, changes: Value) -> String {
    let mut claims = json!({ "iss": "https://issuer.example", "aud": "toolcell", "exp": get_current_timestamp() + 600, "org": "acme", "role": "reader" });
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    encode(&Header { kid: Some(id.into()), ..Header::new(algorithm) }, &claims, key).unwrap()
}

#[test]
fn a_token_is_checked_against_keys_that_rotate() {
    let (old, new) = (key(), key());
    let set = Arc::new(Mutex::new(published("old", &old)));
    let own = Arc::clone(&set);
    let (world, issuer) = (
        World::new(),
        Web::new(move |_, wire| wire.reply(200, "", own.lock().unwrap().to_string().as_bytes())),
    );
    let config = "[server.oidc]\nissuer = 'https://issuer.example'\naudience = 'toolcell'\ntenant_claim = 'org'\nmember_claim = 'role'";
    let served =
        Served::new(&world, &format!("{config}\njwks_url = '{}'", issuer.url("/keys"))).with_box();
    let (read, signed) = (
        |token: String| served.bare(&token, "GET /v1/sandboxes/box"),
        |id, key, changes| token(Algorithm::ES256, id, key, changes),
    );

    read(signed("old", &old, json!({}))).ok();
    served.bare(&signed("old", &old, json!({})), "DELETE /v1/sandboxes/box").fails(403, "denied");
    read(signed("old", &old, json!({ "org": "rival" }))).fails(404, "not_found");
    let now = get_current_timestamp();
    for changes in [
        json!({ "exp": now - 60 }),
        json!({ "exp": null }),
        json!({ "nbf": now + 600 }),
        json!({ "iss": "x" }),
        json!({ "aud": "x" }),
        json!({ "aud": null }),
        json!({ "org": null }),
        json!({ "role": null }),
    ] {
        read(signed("old", &old, changes)).fails(401, "unauthenticated");
    }
    for changes in
        [json!({ "org": "acme/backends" }), json!({ "org": "local" }), json!({ "role": "admin" })]
    {
        read(signed("old", &old, changes)).fails(403, "denied");
    }
    read(signed("old", &new, json!({}))).fails(401, "unauthenticated");
    assert_eq!(issuer.seen().len(), 1);
    read(token(
        Algorithm::HS256,
        "shared",
        &EncodingKey::from_secret(b"secret").unwrap(),
        json!({}),
    ))
    .fails(401, "unauthenticated");

    *set.lock().unwrap() = published("new", &new);
    eventually("the new key is known", || read(signed("new", &new, json!({}))).status == 200);
    read(signed("old", &old, json!({}))).fails(401, "unauthenticated");
}

#[test]
fn a_user_is_named_by_the_issuer_and_the_subject() {
    let key = key();
    let set = published("k", &key).to_string();
    let issuer = Web::new(move |_, wire| wire.reply(200, "", set.as_bytes()));
    let world = World::new();
    let config = "[server.oidc]\nissuer = 'https://issuer.example'\naudience = 'toolcell'\ntenant_claim = 'org'";
    let served = Served::new(&world, &format!("{config}\njwks_url = '{}'", issuer.url("/keys")));
    let of = |subject: Value| token(Algorithm::ES256, "k", &key, json!({ "sub": subject }));
    let made = served.json(&of("1".into()), "POST /v1/sandboxes", json!({ "name": "box" })).ok();
    assert_eq!(made["owner"], "https://issuer.example#1");
    served.bare(&of("1".into()), "GET /v1/sandboxes/box").ok();
    served.bare(&of("2".into()), "GET /v1/sandboxes/box").fails(404, "not_found");
    // A token that names nobody must not pass for the tenant's own.
    served.bare(&of(Value::Null), "GET /v1/sandboxes/box").fails(404, "not_found");
    for subject in [json!(""), json!(1)] {
        served.bare(&of(subject), "GET /v1/sandboxes/box").fails(401, "unauthenticated");
    }
}
