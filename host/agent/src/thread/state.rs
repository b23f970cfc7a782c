//! The state that a thread's entries add up to.
//!
//! A checkpoint stores it, so its serde names are fixed.

use std::{
    borrow::Cow,
    collections::{BTreeSet, VecDeque},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcell::{Member, SpillRef};

use super::{Answered, Entry, Header, Hooked, SentMessage, TimedEntry, notes};
use crate::{
    attachment::{self, Attachment},
    machine::{Machine, Order, Point, Reason, Signal, Signals},
    message::{Message, Part, Role, ToolCall, ToolResult, Usage, text_of},
    model::LENGTH,
};

/// How many keys of messages are remembered.
const MAX_KEYS: usize = 1000;

/// A message of the context. Its attachments' content stays out of the thread, since it expires.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Item {
    pub(crate) message: Arc<Message>,
    pub(crate) attachments: Vec<Attachment>,
}

impl Item {
    pub(crate) fn tokens(&self) -> u64 {
        self.message.parts.iter().map(Part::tokens).sum()
    }
}

impl From<Message> for Item {
    fn from(message: Message) -> Self {
        Self { message: message.into(), attachments: Vec::new() }
    }
}

impl From<&SentMessage> for Item {
    fn from(SentMessage { text, attachments, .. }: &SentMessage) -> Self {
        let mut parts = Vec::new();
        if !text.trim().is_empty() {
            parts.push(Part::Text(text.clone()));
        }
        parts.extend(attachment::describe(attachments).map(Part::Text));
        Self { message: Message::new(Role::User, parts).into(), attachments: attachments.clone() }
    }
}

/// A call of the last answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OpenCall {
    /// The call, including any change that a hook has made.
    pub(crate) call: ToolCall,
    pub(crate) refusal: Option<String>,
    pub(crate) result: Option<ToolResult>,
}

/// The member that a turn acts for, and the model if their message has chosen one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sender {
    pub(crate) member: Option<Arc<Member>>,
    pub(crate) model: Option<String>,
}

/// What a thread's entries add up to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Thread {
    pub(crate) machine: Machine,
    /// What the model has seen, or has a summary of.
    pub(crate) context: Vec<Item>,
    /// How many messages at the end of the context have come since the last answer.
    #[serde(default)]
    unanswered: usize,
    /// Whether the model has refused those messages.
    #[serde(default)]
    is_refused: bool,
    /// The context window of the last answer's model, if its provider has reported one.
    #[serde(default)]
    pub(crate) context_window: Option<u32>,
    /// The messages that the model has not seen.
    pub(crate) inbox: Vec<SentMessage>,
    /// How many of those messages a run has given up on. They join the context once no call is open.
    abandoned: usize,
    pub(crate) calls: Vec<OpenCall>,
    /// The ids of the calls in the context.
    pub(crate) call_ids: Arc<BTreeSet<String>>,
    /// The spills that the context cites.
    pub(crate) spills: BTreeSet<String>,
    /// The ids of all attachments, with their members.
    pub(crate) attachments: Vec<(Option<String>, String)>,
    /// The keys of the last messages that had one, each with its message's fingerprint.
    pub(crate) keys: VecDeque<(String, String)>,
    pub(crate) has_hooks: bool,
    pub(crate) sender: Sender,
    /// The model that a run was last told to use.
    pub(crate) model: Option<String>,
    pub(crate) state: Value,
    pub(crate) turn: u64,
    pub(crate) revision: Option<u64>,
    pub(crate) usage: Usage,
    /// The start of the first message.
    pub(crate) title: Option<String>,
    pub(crate) updated: u64,
    pub(crate) waiting_since: u64,
    pub(crate) run: LastRun,
    #[serde(default)]
    pub(crate) is_expired: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct LastRun {
    pub(crate) usage: Usage,
    pub(crate) message: Option<String>,
    pub(crate) cut_short: Option<String>,
    /// Whether the next answer goes on from `message`.
    #[serde(default)]
    is_unfinished: bool,
    /// How many answers in a row have been [cut off](is_cut_off).
    #[serde(default)]
    pub(crate) cut_offs: u8,
    pub(crate) error: Option<String>,
    /// It is `None` until the run has ended.
    pub(crate) reason: Option<Reason>,
}

impl LastRun {
    /// Notes an answer. `text` is `None` if the answer has calls, and is otherwise joined to the
    /// text of any unfinished answers before it.
    fn answered(&mut self, text: Option<String>, is_unfinished: bool, is_cut_off: bool) {
        let start = if self.is_unfinished { self.message.take() } else { None };
        let whole = text.map(|text| start.unwrap_or_default() + &text);
        self.message = whole.filter(|text| !text.trim().is_empty());
        self.is_unfinished = is_unfinished;
        self.cut_offs = if is_cut_off { self.cut_offs.saturating_add(1) } else { 0 };
    }
}

/// Whether an answer has reached `max_tokens` before the end of any call.
pub(crate) fn is_cut_off(cut_short: Option<&str>, orders: &[Order]) -> bool {
    cut_short == Some(LENGTH) && orders.iter().all(|order| *order == Order::Never)
}

impl Thread {
    pub(crate) fn new(header: &Header) -> Self {
        Self { state: header.state.clone(), updated: header.time, ..Self::default() }
    }

    /// Returns how many unread messages the next turn reads, and whom it acts for. A turn has one
    /// member, so another member's message waits until the current task is done.
    pub(crate) fn next_turn(&self) -> (usize, Sender) {
        let member = match self.inbox.first() {
            Some(first) if !self.machine.is_mid_task() => &first.member,
            _ => &self.sender.member,
        };
        let read = self.inbox.iter().take_while(|sent| sent.member == *member).count();
        (read, self.sender_after(read))
    }

    /// Makes the last entry of the current run.
    pub(crate) fn ended(&self, reason: Reason) -> Entry {
        Entry::Ended { reason, error: self.run.error.clone() }
    }

    fn sender_after(&self, read: usize) -> Sender {
        match self.inbox.iter().take(read).next_back() {
            Some(SentMessage { member, model, .. }) => {
                Sender { member: member.clone(), model: model.clone() }
            }
            None => self.sender.clone(),
        }
    }

    /// Folds in the next entry, and returns the signals that the machine was given for it.
    pub(crate) fn apply(&mut self, TimedEntry { time, entry }: TimedEntry) -> Signals {
        let mut signals = Vec::new();
        self.updated = time;
        let is_refusal = matches!(entry, Entry::Refused { .. });
        if let Some(signal) = self.record(entry) {
            self.machine.apply(signal.clone());
            signals.push(signal);
        }
        if self.machine.is_mid_task() {
            // A message from the task's own member does not queue behind those of others.
            self.inbox.sort_by_key(|sent| sent.member != self.sender.member);
        }
        if self.machine.has_open_calls() {
            return Signals(signals);
        }
        if !self.calls.is_empty() {
            let results = self.calls.drain(..).filter_map(|open| open.result).map(Part::Result);
            let results = Message::new(Role::User, results.collect());
            self.push(results.into());
        }
        if self.abandoned > 0 {
            let count = std::mem::take(&mut self.abandoned);
            self.read(count);
            signals.push(Signal::Skipped(count));
            self.machine.apply(Signal::Skipped(count));
        }
        self.is_refused |= is_refusal;
        Signals(signals)
    }

    /// Keeps an entry's content, and returns what the machine needs to know of it.
    fn record(&mut self, entry: Entry) -> Option<Signal> {
        Some(match entry {
            Entry::Message(sent) => {
                let member = sent.member.as_ref().map(|member| member.name().to_owned());
                let interrupts = sent.member == self.sender.member;
                self.attachments
                    .extend(sent.attachments.iter().map(|one| (member.clone(), one.id.clone())));
                self.title.get_or_insert_with(|| sent.text.chars().take(200).collect());
                if let Some(key) = &sent.key {
                    let ids = sent.attachments.iter().map(|attachment| &attachment.id);
                    self.keys.push_back((key.clone(), sent.fingerprint(ids)));
                }
                self.keys.drain(..self.keys.len().saturating_sub(MAX_KEYS));
                self.inbox.push(sent);
                Signal::Message { interrupts }
            }
            Entry::Started { plan, model, has_hooks, .. } => {
                self.has_hooks = has_hooks;
                if self.machine.is_idle() {
                    self.run = LastRun::default();
                }
                self.model = model.or(self.model.take());
                Signal::Started(plan)
            }
            Entry::Aborted { error } => {
                // An interrupted run stays interrupted, and keeps its open calls.
                if self.machine.is_idle() {
                    let reason = Some(Reason::Failed);
                    self.run = LastRun { reason, error: Some(error), ..LastRun::default() };
                }
                return None;
            }
            Entry::Expired => {
                self.is_expired = true;
                return None;
            }
            Entry::Resumed { member } => {
                let read = self.next_turn().0;
                for sent in &mut self.inbox[..read] {
                    sent.member.clone_from(&member);
                }
                self.sender.member = member;
                return None;
            }
            Entry::Hooked(hooked) => self.hooked(hooked),
            Entry::Answer(answer) => self.answered(answer),
            Entry::Discarded { usage, cut_short } => {
                self.spend(usage);
                self.run.cut_short = cut_short.or(self.run.cut_short.take());
                return None;
            }
            Entry::Refused { read, error } => {
                self.run.error = Some(error);
                self.abandoned = self.abandoned.max(read);
                Signal::Failed
            }
            Entry::Overflowed => Signal::Overflowed,
            Entry::CompactionAsked => Signal::CompactionAsked,
            Entry::Compacted { summary, replaces, usage } => {
                self.spend(usage);
                if replaces > 0 {
                    let kept = self.context.split_off(replaces.min(self.context.len()));
                    let unanswered = self.unanswered.min(kept.len());
                    self.context.clear();
                    self.call_ids = Arc::default();
                    self.spills.clear();
                    self.push(notes::summary(&summary).into());
                    for item in kept {
                        self.push(item);
                    }
                    self.unanswered = unanswered;
                }
                Signal::Compacted
            }
            Entry::Decided { call, refusal: None, .. } => Signal::Approved(call),
            Entry::Decided { call, refusal, .. } => {
                self.calls.get_mut(call)?.refusal = refusal;
                Signal::Refused(call)
            }
            Entry::Result { call, result, usage, revision, state } => {
                self.spend(usage);
                if let Some([state]) = state {
                    self.state = state;
                }
                self.revision = revision.or(self.revision);
                self.calls.get_mut(call)?.result = Some(result);
                Signal::Result(call)
            }
            Entry::Failed { error, usage } => {
                self.spend(usage);
                self.run.error = Some(error);
                self.abandoned = self.abandoned.max(self.next_turn().0);
                Signal::Failed
            }
            Entry::Cancelled(cause) => {
                self.run.error = cause.or(self.run.error.take());
                self.abandoned = self.inbox.len();
                Signal::Cancelled
            }
            Entry::Ended { reason, error } => {
                self.run.reason = Some(reason);
                self.run.error = error;
                Signal::Ended
            }
            Entry::Forked { .. } => {
                self.usage = Usage::default();
                self.run = LastRun::default();
                self.attachments.clear();
                self.is_expired = false;
                // Unread messages were sent to the original, so the copy must not answer them with
                // their senders' rights.
                self.abandoned = self.inbox.len();
                Signal::Ended
            }
            Entry::Checkpoint(_) => return None,
        })
    }

    fn hooked(&mut self, Hooked { point, wait, call, refusal, result, state }: Hooked) -> Signal {
        if let Some([state]) = state {
            self.state = state;
        }
        if wait {
            self.waiting_since = self.updated;
        }
        if let Point::Before(index) | Point::After(index) = point
            && let Some(open) = self.calls.get_mut(index)
        {
            open.result = result.or(open.result.take());
            if let Some(call) = call {
                open.call = call;
            }
            if refusal.is_some() {
                open.refusal = refusal;
                return Signal::Refused(index);
            }
        }
        Signal::Hooked { point, wait }
    }

    fn answered(&mut self, answer: Answered) -> Signal {
        let Answered { turn, read, parts, orders, usage, cut_short, is_full, revision, .. } =
            answer;
        let is_unfinished = answer.is_unfinished;
        self.read(read);
        self.context_window = answer.context_window;
        self.spend(usage);
        self.turn = turn;
        self.revision = revision.or(self.revision);
        self.calls = parts
            .iter()
            .filter_map(|part| match part {
                Part::Call(call) => {
                    Some(OpenCall { call: call.clone(), refusal: None, result: None })
                }
                _ => None,
            })
            .collect::<Vec<_>>();
        let is_cut_off = is_cut_off(cut_short.as_deref(), &orders);
        let text = self.calls.is_empty().then(|| text_of(&parts));
        self.run.answered(text, is_unfinished, is_cut_off);
        self.push(Message { role: Role::Assistant, parts }.into());
        self.unanswered = 0;
        self.is_refused = false;
        if is_unfinished && is_cut_off {
            self.push(notes::continuation().into());
        }
        self.run.error = None;
        self.run.cut_short = cut_short;
        let ends_task = orders.is_empty() && !is_unfinished;
        let has_news = self.inbox.iter().any(|sent| ends_task || sent.member == self.sender.member);
        Signal::Answered { read, has_news, calls: orders, is_full, is_unfinished }
    }

    /// Returns the context to put before a new message. It leaves out what the model has refused,
    /// and a request to continue an answer that the new message makes obsolete.
    pub(crate) fn context_for_new_message(&self) -> Cow<'_, [Item]> {
        let (answered, rest) =
            self.context.split_at(self.context.len().saturating_sub(self.unanswered));
        let is_stale = |item: &Item| *item.message == notes::continuation();
        if self.is_refused {
            answered.iter().cloned().chain(rest.iter().filter_map(notes::after_refusal)).collect()
        } else if !self.machine.is_mid_task() && rest.first().is_some_and(is_stale) {
            [answered, &rest[1..]].concat().into()
        } else {
            Cow::Borrowed(&self.context)
        }
    }

    /// Returns the context to summarise. A model would refuse to summarise what it has refused to
    /// answer.
    pub(crate) fn context_for_summary(&self) -> Cow<'_, [Item]> {
        if self.is_refused { self.context_for_new_message() } else { Cow::Borrowed(&self.context) }
    }

    /// Moves the first `count` unread messages into the context.
    fn read(&mut self, count: usize) {
        if count > 0
            && let Cow::Owned(context) = self.context_for_new_message()
        {
            self.unanswered -= self.context.len() - context.len();
            self.context = context;
            self.is_refused = false;
        }
        self.sender = self.sender_after(count);
        let rest = self.inbox.split_off(count.min(self.inbox.len()));
        for sent in &std::mem::replace(&mut self.inbox, rest) {
            self.push(sent.into());
        }
    }

    fn push(&mut self, item: Item) {
        self.index(&item.message.parts);
        self.context.push(item);
        self.unanswered += 1;
    }

    /// Notes the spills that `parts` cite, and the ids of their calls.
    fn index(&mut self, parts: &[Part]) {
        for part in parts {
            match part {
                Part::Text(text) => {
                    self.spills.extend(SpillRef::cited_in(text).map(|spill| spill.to_string()));
                }
                Part::Call(call) => {
                    Arc::make_mut(&mut self.call_ids).insert(call.id.clone());
                }
                Part::Result(result) => self.index(&result.parts),
                _ => {}
            }
        }
    }

    fn spend(&mut self, usage: Usage) {
        self.usage += usage;
        self.run.usage += usage;
    }
}
