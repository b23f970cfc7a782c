//! `attachment_promote`.

use serde::{Deserialize, Serialize};
use serde_json::json;
use toolcell_sdk::{
    Json, Result, context, fs,
    store::{self, Condition},
    tool,
    tools::{self, Content},
};

use crate::index::{Attachment, Index, STORE};

/// How much of a tool's result is kept with a promotion, in characters.
const MOST_RESULT: usize = 8_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    promote_to: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct Promotion {
    id: String,
    #[serde(flatten)]
    place: Place,
    already_promoted: bool,
}

#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum Place {
    Workspace { path: String },
    Tool { tool: String, result: String },
}

/// Keep an attachment for good, since it expires otherwise. If the same content has been promoted
/// before, this returns that promotion, with already_promoted set.
#[tool(files = "write", stores = ["attachments"], tools = ["*"])]
fn attachment_promote(
    /// The attachment's id.
    id: String,
    /// Where in the workspace to keep it. Leave it out for the usual place.
    path: Option<String>,
) -> Result<Json<Promotion>> {
    let config: Config = serde_json::from_str(&context::config())
        .map_err(|error| format!("`config` under [plugins.attachments]: {error}"))?;
    let index = Index::read()?;
    let attachment = index.find(&id)?;
    if attachment.state != "promoted" {
        attachment.path()?;
    }
    attachment.mark("promoted")?;

    let key = format!("promotion/{}/{}", index.scope, attachment.sha256);
    let first =
        store::get(STORE, &key)?.map(|entry| serde_json::from_str::<Promotion>(&entry.value));
    if let Some(first) = first.transpose()?.filter(|first| first.place.still_has(attachment)) {
        return Ok(Json(Promotion { already_promoted: true, ..first }));
    }
    let place = match (config.promote_to, path) {
        (Some(tool), None) => hand_over(attachment, tool)?,
        (Some(tool), Some(_)) => {
            return Err(format!("attachments go to `{tool}` here, so leave `path` out").into());
        }
        (None, path) => keep(attachment, path)?,
    };
    let promotion = Promotion { id: attachment.id.clone(), place, already_promoted: false };
    store::put(STORE, &key, &serde_json::to_string(&promotion)?, &Condition::Always)?;
    Ok(Json(promotion))
}

impl Place {
    fn still_has(&self, attachment: &Attachment) -> bool {
        match self {
            Self::Workspace { path } => fs::read(path).is_ok_and(|bytes| attachment.is(&bytes)),
            Self::Tool { .. } => true,
        }
    }
}

fn keep(attachment: &Attachment, path: Option<String>) -> Result<Place> {
    let name = attachment.path()?.rsplit('/').next().unwrap_or_default();
    let path = path.unwrap_or_else(|| format!("attachments/{name}"));
    toolcell_text::check_path(&path, |name| fs::lstat(name).is_ok())?;
    if fs::exists(&path)? && !fs::read(&path).is_ok_and(|bytes| attachment.is(&bytes)) {
        return Err(format!("`{path}` exists already; give another `path`").into());
    }
    if let Some((dir, _)) = path.rsplit_once('/').filter(|(dir, _)| !dir.is_empty()) {
        fs::mkdir(dir, true)?;
    }
    fs::write(&path, &attachment.content()?)?;
    Ok(Place::Workspace { path: fs::resolve(&path)? })
}

fn hand_over(attachment: &Attachment, tool: String) -> Result<Place> {
    attachment.content()?;
    let Attachment { path, file_name, media_type, size, sha256, .. } = attachment;
    let arguments = json!({ "path": path, "file_name": file_name, "media_type": media_type, "size": size, "sha256": sha256 });
    let texts =
        tools::call(&tool, &arguments.to_string())?.into_iter().filter_map(|block| match block {
            Content::Text(text) | Content::Json(text) => Some(text),
            _ => None,
        });
    let result = Vec::from_iter(texts).join("\n").chars().take(MOST_RESULT).collect();
    Ok(Place::Tool { tool, result })
}
