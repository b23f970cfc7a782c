//! The three APIs that models are reached through.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Api {
    /// OpenAI's Chat Completions, which most other servers imitate.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Anthropic,
}

impl Api {
    pub(crate) const ALL: [Self; 3] = [Self::Chat, Self::Responses, Self::Anthropic];

    /// Its name in threads and recordings.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Chat => "openai",
            Self::Responses => "openai-responses",
            Self::Anthropic => "anthropic",
        }
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|api| api.name().eq_ignore_ascii_case(name))
    }

    /// Parses the name that users give it. `openai` alone is Responses here, and
    /// [`Endpoint::new`](super::Endpoint::new) may change that.
    pub(super) fn from_setting(setting: &str) -> Option<Self> {
        match setting.to_ascii_lowercase().as_str() {
            "openai" | "openai-responses" => Some(Self::Responses),
            "openai-chat" => Some(Self::Chat),
            "anthropic" => Some(Self::Anthropic),
            _ => None,
        }
    }

    /// The vendor's base URL, as its SDK takes one.
    pub(super) fn vendor_url(self) -> &'static str {
        match self {
            Self::Chat | Self::Responses => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
        }
    }

    /// What follows the base URL in a request for an answer.
    pub(super) fn path(self) -> &'static [&'static str] {
        match self {
            Self::Chat => &["chat", "completions"],
            Self::Responses => &["responses"],
            Self::Anthropic => &["v1", "messages"],
        }
    }

    /// The name of one of the vendor's environment variables, such as `API_KEY`.
    pub(super) fn variable(self, ending: &str) -> String {
        match self {
            Self::Chat | Self::Responses => format!("OPENAI_{ending}"),
            Self::Anthropic => format!("ANTHROPIC_{ending}"),
        }
    }
}
