//! Components in OCI registries, in the CNCF's layout for Wasm artifacts.
//!
//! The crate `oci-wasm` has this layout too, but would bring second versions of `oci-client`,
//! `wit-component` and `wit-parser` into the build.

use std::{
    fs,
    net::IpAddr,
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use docker_credential::{CredentialRetrievalError as Lookup, DockerCredential};
use futures_util::{TryStreamExt, stream};
use oci_client::{
    Client, Reference,
    client::{ClientConfig, ClientProtocol},
    errors::{OciDistributionError, OciErrorCode},
    manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest},
    secrets::RegistryAuth,
};
use serde_json::json;

use super::{InstalledPlugins, Transfer, installed, sha256, verify};
use crate::{
    Error, Remedy, Result, config::OCI, net::error_chain, plugin::source::check_size,
    policy::Limits, wasm::ComponentInterface,
};

const CONFIG: &str = "application/vnd.wasm.config.v0+json";
const LAYER: &str = "application/wasm";

/// How long a registry may stay silent.
const REGISTRY_TIMEOUT: Duration = Duration::from_secs(60);

const PUSH_CHUNK_SIZE: usize = 64 << 10;

pub(crate) struct Pulled {
    pub(crate) repository: String,
    pub(crate) pinned: String,
    pub(crate) wasm: Vec<u8>,
    manifest: Bytes,
}

struct Registry {
    client: Client,
    reference: Reference,
    auth: RegistryAuth,
}

fn parse(source: &str) -> Result<Reference> {
    let parsed = source.strip_prefix(OCI).and_then(|rest| rest.parse().ok());
    parsed
        .ok_or_else(|| Error::config("it is not like oci://REGISTRY/REPOSITORY:TAG, in lower case"))
}

impl Registry {
    async fn open(source: &str) -> Result<Self> {
        let reference = parse(source)?;
        let server = reference.resolve_registry().to_owned();
        // As in Docker, a registry on loopback is reached without TLS.
        let host = server.rsplit_once(':').map_or(server.as_str(), |(host, _)| host);
        let is_local =
            host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());
        let config = ClientConfig {
            protocol: ClientProtocol::HttpsExcept(if is_local {
                vec![server.clone()]
            } else {
                Vec::new()
            }),
            use_monolithic_push: true,
            connect_timeout: Some(REGISTRY_TIMEOUT),
            read_timeout: Some(REGISTRY_TIMEOUT),
            ..ClientConfig::default()
        };
        let client =
            Client::try_from(config).map_err(|error| Error::plugin(error_chain(&error)))?;
        let auth = installed::blocking(move || credentials(&server)).await?;
        client.store_auth_if_needed(reference.resolve_registry(), &auth).await;
        Ok(Self { client, reference, auth })
    }

    fn pinned(&self, manifest: &[u8]) -> String {
        format!(
            "{OCI}{}/{}@{}",
            self.reference.registry(),
            self.reference.repository(),
            sha256(manifest)
        )
    }

    fn failed(&self, error: OciDistributionError) -> Error {
        let why = error_chain(&error);
        let failed = if is_refusal(&error) {
            let server = self.reference.registry();
            Error::denied(format!(
                "the registry refused; `docker login {server}` stores credentials ({why})"
            ))
        } else {
            Error::plugin(format!("the registry failed: {why:.500}"))
        };
        failed.with_source(error)
    }
}

/// Whether the registry wants credentials, or other credentials.
fn is_refusal(error: &OciDistributionError) -> bool {
    match error {
        OciDistributionError::AuthenticationFailure(_)
        | OciDistributionError::UnauthorizedError { .. } => true,
        OciDistributionError::ServerError { code, .. } => matches!(code, 401 | 403),
        OciDistributionError::RegistryError { envelope, .. } => envelope
            .errors
            .iter()
            .any(|error| matches!(error.code, OciErrorCode::Unauthorized | OciErrorCode::Denied)),
        OciDistributionError::RequestError(error) => {
            error.status().is_some_and(|status| matches!(status.as_u16(), 401 | 403))
        }
        _ => false,
    }
}

fn credentials(server: &str) -> Result<RegistryAuth> {
    let server = if server == "index.docker.io" { "https://index.docker.io/v1/" } else { server };
    match docker_credential::get_credential(server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            Ok(RegistryAuth::Basic(user, password))
        }
        // Azure's registry issues identity tokens, and takes one as the password of this user.
        Ok(DockerCredential::IdentityToken(token)) => {
            Ok(RegistryAuth::Basic("00000000-0000-0000-0000-000000000000".into(), token))
        }
        Err(Lookup::ConfigNotFound | Lookup::ConfigReadError | Lookup::NoCredentialConfigured) => {
            Ok(RegistryAuth::Anonymous)
        }
        // The protocol of credential helpers says "none for this server" only by this text.
        Err(Lookup::HelperFailure { stdout, .. }) if stdout.contains("credentials not found") => {
            Ok(RegistryAuth::Anonymous)
        }
        Err(error) => {
            tracing::warn!("going on without Docker's credentials for {server}: {error}");
            Ok(RegistryAuth::Anonymous)
        }
    }
}

/// Returns the manifest's only layer of WebAssembly.
fn layer(manifest: &[u8]) -> Result<OciDescriptor> {
    let layers = serde_json::from_slice::<OciImageManifest>(manifest)
        .map(|manifest| manifest.layers)
        .unwrap_or_default();
    let mut components = layers.into_iter().filter(|layer| layer.media_type == LAYER);
    match (components.next(), components.next()) {
        // A layer's `urls` are dropped, because they could send the pull to any server.
        (Some(layer), None) => Ok(OciDescriptor { urls: None, ..layer }),
        _ => Err(Error::plugin(format!(
            "it is no Wasm artifact, which has one layer of the type {LAYER}"
        ))),
    }
}

pub(crate) async fn pull(
    source: &str,
    limits: &Limits,
    progress: &(dyn Fn(Transfer) + Sync),
) -> Result<Pulled> {
    let registry = Registry::open(source).await?;
    let Registry { client, reference, auth } = &registry;
    let manifest = client.pull_manifest_raw(reference, auth, &[OCI_IMAGE_MEDIA_TYPE]).await;
    let (manifest, _) = manifest.map_err(|error| registry.failed(error))?;
    if let Some(pinned) = reference.digest() {
        verify("the manifest", &manifest, pinned)?;
    }
    let layer = layer(&manifest)?;
    let total = layer.size.unsigned_abs();
    check_size(total, limits)?;

    let mut chunks = client
        .pull_blob_stream(reference, &layer)
        .await
        .map_err(|error| registry.failed(error))?
        .stream;
    let mut wasm = Vec::new();
    let broken = loop {
        match chunks.try_next().await {
            Ok(Some(chunk)) if wasm.len() as u64 <= total => wasm.extend_from_slice(&chunk),
            end => break end.err(),
        }
        progress(Transfer { done: total.min(wasm.len() as u64), total });
    };
    if let Some(error) = broken
        && (wasm.len() as u64) < total
    {
        return Err(Error::plugin(format!("the download broke off: {}", error_chain(&error))));
    }
    verify("the component", &wasm, &layer.digest)?;
    Ok(Pulled {
        repository: reference.repository().into(),
        pinned: registry.pinned(&manifest),
        wasm,
        manifest,
    })
}

/// Returns the component that a `source` in the config names by digest. It is pulled once and
/// cached, and the cached copy is checked against the digest at every start.
pub(crate) async fn pull_pinned(
    source: &str,
    cache: Option<&InstalledPlugins>,
    limits: &Limits,
) -> Result<Vec<u8>> {
    let reference = parse(source)?;
    let digest = reference.digest().ok_or_else(|| {
        Error::config("a tag can change, so `source` must name a digest")
            .with_remedy(Remedy::InspectPlugin { source: Some(source.into()) })
    })?;
    let cached =
        |digest: &str| fs::read(cache?.pulled(digest)).ok().filter(|bytes| sha256(bytes) == digest);
    if let Some(wasm) = cached(digest).and_then(|manifest| cached(&layer(&manifest).ok()?.digest)) {
        return Ok(wasm);
    }
    let Pulled { wasm, manifest, .. } = Box::pin(pull(source, limits, &|_| {})).await?;
    if let Some(cache) = cache {
        for bytes in [&wasm[..], &manifest[..]] {
            installed::write_atomically(&cache.pulled(&sha256(bytes)), bytes)?;
        }
    }
    Ok(wasm)
}

pub(crate) async fn push(
    target: &str,
    wasm: Vec<u8>,
    interface: &ComponentInterface,
    progress: impl Fn(Transfer) + Send + Sync + 'static,
) -> Result<String> {
    let describe = |media_type: &str, bytes: &[u8]| OciDescriptor {
        media_type: media_type.into(),
        digest: sha256(bytes),
        size: bytes.len() as i64,
        ..OciDescriptor::default()
    };
    let layer = describe(LAYER, &wasm);
    let config = json!({
        "created": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [layer.digest],
        "component": { "imports": interface.imports, "exports": interface.exports },
    })
    .to_string();
    let manifest = OciImageManifest {
        media_type: Some(OCI_IMAGE_MEDIA_TYPE.into()),
        config: describe(CONFIG, config.as_bytes()),
        layers: vec![layer.clone()],
        ..OciImageManifest::default()
    };
    let manifest_json = json!(manifest).to_string();

    let wasm = Bytes::from(wasm);
    let total = layer.size.unsigned_abs();
    let chunks = (0..wasm.len()).step_by(PUSH_CHUNK_SIZE).map(move |start| {
        let end = wasm.len().min(start + PUSH_CHUNK_SIZE);
        progress(Transfer { done: end as u64, total });
        Ok(wasm.slice(start..end))
    });
    let registry = Registry::open(target).await?;
    let Registry { client, reference, .. } = &registry;
    let upload = async {
        client
            .push_blob_stream(reference, stream::iter(chunks), &layer.digest, Some(total))
            .await?;
        client.push_blob(reference, config, &manifest.config.digest).await?;
        client
            .push_manifest_raw(
                reference,
                manifest_json.clone(),
                http::HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE),
            )
            .await
    };
    upload.await.map_err(|error| registry.failed(error))?;
    Ok(registry.pinned(manifest_json.as_bytes()))
}
