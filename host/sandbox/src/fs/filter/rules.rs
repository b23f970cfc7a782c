//! The hidden and the protected list: the defaults, with what the config adds and lifts.

use super::{
    defaults,
    patterns::{Patterns, fold, pattern_for},
};
use crate::{Error, Result, settings::Settings};

#[derive(Clone, Copy, PartialEq, Eq)]
enum RuleCondition {
    Always,
    UnlessTemplate,
    IfPrivateKey,
}

/// Where a rule was written.
#[derive(Clone, Copy)]
enum Origin {
    Default(RuleCondition),
    Replacement,
    Addition,
}

/// Whose directory the rules are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DirKind {
    /// A directory of the user's.
    Mounted,
    /// A store's directory, or one of attachments.
    Own,
}

/// What the config says about one list.
struct Configured<'a> {
    replacement: Option<&'a [String]>,
    additions: &'a [String],
    exceptions: &'a [String],
}

/// One of the two lists. Its methods take paths relative to the mounted directory.
pub(super) struct Rules {
    /// `hidden` or `protected`.
    key: &'static str,
    /// What the default rules are for.
    purpose: &'static str,
    rules: Patterns<Origin>,
    exceptions: Patterns<()>,
}

/// Whether an exception for something inside a directory also lifts the directory itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Parents {
    Lifted,
    NotLifted,
}

impl Rules {
    pub(super) fn hidden(settings: &Settings, kind: DirKind) -> Result<Self> {
        let mut configured = Configured {
            replacement: settings.hidden.as_deref(),
            additions: &settings.also_hidden,
            exceptions: &settings.not_hidden,
        };
        let mut lists: &[_] = &[
            (defaults::HIDDEN, RuleCondition::Always),
            (defaults::HIDDEN_UNLESS_TEMPLATE, RuleCondition::UnlessTemplate),
            (defaults::HIDDEN_IF_PRIVATE_KEY, RuleCondition::IfPrivateKey),
        ];
        if kind == DirKind::Own {
            configured.additions = &[];
            lists = &[(defaults::HIDDEN_IN_OWN, RuleCondition::Always)];
        }
        Self::new("hidden", "files that hold secrets", lists, &configured)
    }

    pub(super) fn protected(settings: &Settings, kind: DirKind) -> Result<Self> {
        let mut configured = Configured {
            replacement: settings.protected.as_deref(),
            additions: &settings.also_protected,
            exceptions: &settings.not_protected,
        };
        let mut list = defaults::PROTECTED;
        if kind == DirKind::Own {
            configured.additions = &[];
            list = defaults::PROTECTED_IN_OWN;
        }
        let lists = [(list, RuleCondition::Always)];
        Self::new("protected", "files that the host runs by itself", &lists, &configured)
    }

    fn new(
        key: &'static str,
        purpose: &'static str,
        default_lists: &[(&'static str, RuleCondition)],
        configured: &Configured<'_>,
    ) -> Result<Self> {
        let mut texts: Vec<(&str, Origin)> = Vec::new();
        match configured.replacement {
            Some(list) => texts.extend(list.iter().map(|text| (&**text, Origin::Replacement))),
            None => {
                for &(list, condition) in default_lists {
                    let origin = Origin::Default(condition);
                    texts.extend(list.split_whitespace().map(|text| (text, origin)));
                }
            }
        }
        texts.extend(configured.additions.iter().map(|text| (&**text, Origin::Addition)));
        let rules = Patterns::new(texts).map_err(|(origin, why)| match origin {
            Some(Origin::Addition) => Error::Invalid(format!("sandbox.also_{key}: {why}")),
            _ => Error::Invalid(format!("sandbox.{key}: {why}")),
        })?;
        let exceptions = Patterns::new(configured.exceptions.iter().map(|text| (&**text, ())))
            .map_err(|(_, why)| Error::Invalid(format!("sandbox.not_{key}: {why}")))?;
        Ok(Self { key, purpose, rules, exceptions })
    }

    /// A quick test of one name: whether it is in any rule.
    pub(super) fn mentions(&self, name: &str) -> bool {
        self.rules.mentions(name)
    }

    /// A quick test of one name: whether any rule could end with it.
    pub(super) fn may_end_with(&self, name: &str) -> bool {
        self.rules.may_end_with(name)
    }

    /// Says which rule holds for `path`, if one does.
    pub(super) fn reason(
        &self,
        path: &str,
        parents: Parents,
        holds_private_key: impl Fn() -> bool,
    ) -> Option<String> {
        if !path.split('/').any(|name| self.may_end_with(name)) {
            return None;
        }
        let names: Vec<_> = path.split('/').collect();
        let applies = |origin: Origin, end: usize| match origin {
            _ if self.lifts_from(path, end, parents) => false,
            Origin::Default(RuleCondition::UnlessTemplate) => {
                !defaults::is_template(&fold(names[end]))
            }
            Origin::Default(RuleCondition::IfPrivateKey) => {
                end + 1 == names.len() && holds_private_key()
            }
            _ => true,
        };
        let (rule, _) = self
            .rules
            .outcomes(path, usize::MAX)
            .find(|(rule, outcome)| outcome.ends.iter().any(|&end| applies(rule.tag, end)))?;
        let text = &rule.text;
        let key = self.key;
        Some(match rule.tag {
            Origin::Default(RuleCondition::IfPrivateKey) => {
                format!("it is {key} because it holds a private key")
            }
            Origin::Default(_) => {
                format!("it matches `{text}` in the default `{key}` list of {}", self.purpose)
            }
            Origin::Replacement => format!("it matches `{text}` in the config's `{key}` list"),
            Origin::Addition => format!("it matches `{text}` in the config's `also_{key}` list"),
        })
    }

    /// A rule that has begun to match at the directory `path`, and could end beneath it.
    pub(super) fn rule_through(&self, path: &str) -> Option<&str> {
        let (rule, _) =
            self.rules.outcomes(path, usize::MAX).find(|(_, outcome)| outcome.continues)?;
        Some(&rule.text)
    }

    /// Whether an exception covers `path`.
    pub(super) fn lifts(&self, path: &str) -> bool {
        self.lifts_from(path, usize::MAX, Parents::NotLifted)
    }

    /// An exception lifts a rule only if it starts at or above the name where the rule ends. So
    /// lifting `config` does not open `.ssh/config`.
    fn lifts_from(&self, path: &str, rule_end: usize, parents: Parents) -> bool {
        self.exceptions.outcomes(path, rule_end).any(|(_, outcome)| {
            !outcome.ends.is_empty() || (parents == Parents::Lifted && outcome.names_last)
        })
    }

    /// Completes a refusal with the line of the config that would lift it.
    pub(super) fn refusal(&self, reason: &str, path: &str) -> String {
        let pattern = serde_json::Value::from(pattern_for(path));
        format!(
            "{reason}; to allow it, set `not_{} = [{pattern}]` under [sandbox] in the config",
            self.key
        )
    }
}
