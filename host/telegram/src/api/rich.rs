//! Rich messages, whose tree of blocks is turned into Markdown as soon as it arrives.

use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use serde_json::Value;

use super::message::{Media, largest};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Rich {
    pub(super) markdown: String,
    /// The accounts that it mentions by their id.
    pub(super) mentioned: Vec<i64>,
    pub(super) photos: Vec<Media>,
    pub(super) documents: Vec<Media>,
    pub(super) videos: Vec<Media>,
    pub(super) audios: Vec<Media>,
    pub(super) voices: Vec<Media>,
}

/// Takes Telegram's blocks, or what has been stored of them.
pub(super) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Rich>, D::Error> {
    let message = Value::deserialize(input)?;
    let Some(blocks) = message.get("blocks") else {
        return serde_json::from_value(message).map_err(D::Error::custom);
    };
    let mut rich = Rich::default();
    rich.markdown = rich.blocks(blocks);
    Ok(Some(rich))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn media(value: &Value) -> Option<Media> {
    Media::deserialize(value).ok()
}

/// Joins the pieces that are not empty.
fn join(pieces: impl IntoIterator<Item = String>, separator: &str) -> String {
    pieces.into_iter().filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(separator)
}

impl Rich {
    fn blocks(&mut self, blocks: &Value) -> String {
        join(items(blocks).iter().map(|block| self.block(block)), "\n\n")
    }

    /// A block of a type that is not known here still gives the text that it has.
    fn block(&mut self, block: &Value) -> String {
        let pieces = [
            self.text(&block["summary"]),
            self.text(&block["text"]),
            self.blocks(&block["blocks"]),
        ];
        let text = join(pieces, "\n\n");
        let body = match string(&block["type"]) {
            "heading" => {
                let level = block["size"].as_u64().unwrap_or(1).min(6);
                format!("{} {text}", "#".repeat(level as usize))
            }
            "pre" => format!("```{}\n{text}\n```", string(&block["language"])),
            "blockquote" | "expandable_blockquote" | "pullquote" => {
                format!("> {}", text.replace('\n', "\n> "))
            }
            "divider" => "---".into(),
            "mathematical_expression" => format!("$${}$$", string(&block["expression"])),
            "list" => join(items(&block["items"]).iter().map(|item| self.list_item(item)), "\n"),
            "table" => join(items(&block["cells"]).iter().map(|row| self.row(row)), "\n"),
            "buttons" => join(items(&block["buttons"]).iter().map(|one| self.text(one)), " | "),
            "map" => {
                let center = &block["location"];
                format!("[a map of {}, {}]", center["latitude"], center["longitude"])
            }
            "photo" => {
                let sizes: Vec<_> = items(&block["photo"]).iter().filter_map(media).collect();
                self.photos.extend(largest(&sizes).cloned());
                "[a photo]".into()
            }
            "document" => {
                self.documents.extend(media(&block["document"]));
                "[a document]".into()
            }
            kind @ ("video" | "animation") => {
                self.videos.extend(media(&block[kind]));
                "[a video]".into()
            }
            "audio" => {
                self.audios.extend(media(&block["audio"]));
                "[an audio file]".into()
            }
            "voice_note" => {
                self.voices.extend(media(&block["voice_note"]));
                "[a voice message]".into()
            }
            _ => text,
        };
        let caption = &block["caption"];
        let below = [caption, &caption["credit"], &block["credit"]].map(|text| self.text(text));
        join([body].into_iter().chain(below), "\n")
    }

    fn list_item(&mut self, item: &Value) -> String {
        let label = if item["value"].is_null() { "-" } else { string(&item["label"]) };
        let checkbox = if item["is_checked"] == true {
            "[x] "
        } else if item["has_checkbox"] == true {
            "[ ] "
        } else {
            ""
        };
        format!("{label} {checkbox}{}", self.blocks(&item["blocks"]).replace('\n', "\n    "))
    }

    fn row(&mut self, cells: &Value) -> String {
        let mut row = String::from("|");
        for cell in items(cells) {
            let text = self.text(&cell["text"]).replace('|', "\\|").replace('\n', " ");
            let columns = cell["colspan"].as_u64().unwrap_or(1).clamp(1, 20);
            row += &format!(" {text} {}", "|".repeat(columns as usize));
        }
        row
    }

    /// Text is a string, a list of texts, or an object that styles the `text` inside it.
    fn text(&mut self, text: &Value) -> String {
        let inner = match text {
            Value::String(plain) => return plain.clone(),
            Value::Array(pieces) => return pieces.iter().map(|piece| self.text(piece)).collect(),
            Value::Object(_) => self.text(&text["text"]),
            _ => return String::new(),
        };
        self.mentioned.extend(text["user"]["id"].as_i64());
        match string(&text["type"]) {
            "bold" => format!("**{inner}**"),
            "italic" => format!("*{inner}*"),
            "strikethrough" => format!("~~{inner}~~"),
            "code" => format!("`{inner}`"),
            "superscript" => format!("^({inner})"),
            "subscript" => format!("_({inner})"),
            "custom_emoji" => string(&text["alternative_text"]).into(),
            "mathematical_expression" => format!("${}$", string(&text["expression"])),
            "button" => self.text(&text["button"]),
            _ => match text["url"].as_str() {
                Some(url) if url != inner => format!("[{inner}]({url})"),
                _ => inner,
            },
        }
    }
}
