//! Skills, by the extension `io.modelcontextprotocol/skills`: each file is a resource at
//! `skill://NAME/PATH`.

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::utf8_percent_encode;
use rmcp::{
    ErrorData,
    model::{
        self, ReadResourceResult, Resource, ResourceContents, SKILL_MD, SkillFrontmatter,
        SkillResource, SkillResources,
    },
};
use toolcell::{Sandbox, Skill};

use super::convert::{self, ESCAPED};

/// The most that the extension has clients take. A larger skill is published without digests.
const MAX_FILES: usize = 512;
const MAX_BYTES: u64 = 16 << 20;

fn uri(skill: &Skill, path: &str) -> String {
    let path =
        if skill.source().file_name().is_some_and(|own| own == path) { SKILL_MD } else { path };
    let parts = [skill.name()].into_iter().chain(path.split('/'));
    let parts: Vec<_> = parts.map(|part| utf8_percent_encode(part, ESCAPED).to_string()).collect();
    format!("skill://{}", parts.join("/"))
}

async fn read_file(sandbox: &Sandbox, skill: &Skill, path: &str) -> toolcell::Result<Vec<u8>> {
    sandbox.read(&format!("/skills/{}/{path}", skill.name())).await
}

async fn entry(sandbox: &Sandbox, skill: &Skill) -> Result<model::Skill, ErrorData> {
    let mut front = skill.front_matter().clone();
    front.shift_remove("name");
    let description = front.shift_remove("description").unwrap_or_default();
    let mut front_matter =
        SkillFrontmatter::new(skill.name(), description.as_str().unwrap_or_default());
    front_matter.extra = front;

    let resources = files_with_digests(sandbox, skill).await.map_err(convert::error)?;
    let entry = model::Skill::new(uri(skill, SKILL_MD), front_matter, resources);
    entry.validate().map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
    Ok(entry)
}

async fn files_with_digests(sandbox: &Sandbox, skill: &Skill) -> toolcell::Result<SkillResources> {
    let files = sandbox.skill_files(skill.name()).await?;
    if files.len() > MAX_FILES || files.iter().map(|(_, size)| size).sum::<u64>() > MAX_BYTES {
        return Ok(SkillResources::Dynamic);
    }
    let mut resources = Vec::new();
    for (path, _) in &files {
        let bytes = read_file(sandbox, skill, path).await?;
        resources.push(SkillResource::from_bytes(uri(skill, path), &bytes));
    }
    Ok(SkillResources::Files(resources))
}

pub(super) async fn list(sandbox: &Sandbox) -> Result<Vec<model::Skill>, ErrorData> {
    let mut entries = Vec::new();
    for skill in sandbox.skills().await.map_err(convert::error)?.iter() {
        match entry(sandbox, skill).await {
            Ok(entry) => entries.push(entry),
            Err(error) => tracing::warn!(
                "the skill {:?} is offered only through read_skill: {:?}",
                skill.name(),
                error.message
            ),
        }
    }
    Ok(entries)
}

pub(super) async fn get(sandbox: &Sandbox, wanted: &str) -> Result<model::Skill, ErrorData> {
    let skills = sandbox.skills().await.map_err(convert::error)?;
    let unknown = || ErrorData::invalid_params(format!("there is no skill at {wanted:.200}"), None);
    entry(sandbox, skills.iter().find(|skill| uri(skill, SKILL_MD) == wanted).ok_or_else(unknown)?)
        .await
}

pub(super) async fn resources(sandbox: &Sandbox) -> Result<Vec<Resource>, ErrorData> {
    let resource = |skill: &Skill| {
        Resource::new(uri(skill, SKILL_MD), skill.name())
            .with_description(skill.description())
            .with_mime_type("text/markdown")
    };
    Ok(sandbox.skills().await.map_err(convert::error)?.iter().map(resource).collect())
}

pub(super) async fn read(
    sandbox: &Sandbox,
    wanted: String,
) -> Result<ReadResourceResult, ErrorData> {
    let skills = sandbox.skills().await.map_err(convert::error)?;
    let unknown = || {
        ErrorData::resource_not_found(
            format!("there is no skill's file at {wanted:.200}"),
            Some(serde_json::json!({ "uri": wanted })),
        )
    };
    let skill =
        skills.iter().find(|skill| wanted.starts_with(&uri(skill, ""))).ok_or_else(unknown)?;
    let files = sandbox.skill_files(skill.name()).await.map_err(convert::error)?;
    let (path, size) =
        files.iter().find(|(path, _)| uri(skill, path) == wanted).ok_or_else(unknown)?;
    if *size > MAX_BYTES {
        return Err(ErrorData::invalid_params(
            format!("{wanted} is over 16 MiB; read it in parts with read_file"),
            None,
        ));
    }
    let contents =
        match String::from_utf8(read_file(sandbox, skill, path).await.map_err(convert::error)?) {
            Ok(text) if path.ends_with(".md") => {
                ResourceContents::text(text, wanted).with_mime_type("text/markdown")
            }
            Ok(text) => ResourceContents::text(text, wanted),
            Err(binary) => {
                ResourceContents::blob(BASE64_STANDARD.encode(binary.as_bytes()), wanted)
            }
        };
    Ok(ReadResourceResult::new(vec![contents]))
}
