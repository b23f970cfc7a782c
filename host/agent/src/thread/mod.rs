//! A session's thread: its entries, where they are kept, and what they add up to.

mod entry;
mod log;
mod store;
mod unanswered;

use std::{
    borrow::Cow,
    collections::{BTreeSet, VecDeque},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcell::{Member, layers::SpillRef};

pub use self::store::Threads;
pub(crate) use self::{
    entry::{Answered, Entry, FORMAT, Header, Hooked, Place, Sent, Timed},
    log::Log,
    store::InState,
};
use crate::{
    Attachment, Message, Part, Reason, Role, ToolCall, ToolResult, Usage, attachment,
    machine::{Machine, Order, Point, Signal},
    message::text_of,
    model::LENGTH,
};

/// How many keys of messages are remembered.
const KEYS: usize = 1000;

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

impl From<&Sent> for Item {
    fn from(Sent { text, attachments, .. }: &Sent) -> Self {
        let text = Some(text.clone()).filter(|text| !text.trim().is_empty());
        let parts = text.into_iter().chain(attachment::block(attachments)).map(Part::Text);
        Self { message: Message::user(parts.collect()).into(), attachments: attachments.clone() }
    }
}

/// A call of the last answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OpenCall {
    /// As a hook may have changed it.
    pub(crate) call: ToolCall,
    pub(crate) refusal: Option<String>,
    pub(crate) result: Option<ToolResult>,
}

/// Whom a turn acts for, and with which model if they have chosen one.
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
    /// Whether a model has refused those.
    #[serde(default)]
    is_refused: bool,
    /// That of the last answer's model, if its provider has told it.
    #[serde(default)]
    pub(crate) context_window: Option<u32>,
    /// The messages that the model has not seen.
    pub(crate) inbox: Vec<Sent>,
    /// How many of those a run has given up on. They join the context once no call is open.
    abandoned: usize,
    pub(crate) calls: Vec<OpenCall>,
    /// Those of the calls in the context.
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
    /// None until it has ended.
    pub(crate) reason: Option<Reason>,
}

impl LastRun {
    /// `text` is None for an answer with calls. It goes on from that of unfinished answers.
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
    /// How many unread messages the next turn takes, and whom it acts for. A turn has one member,
    /// so another's message waits until the task in hand is done.
    pub(crate) fn next_turn(&self) -> (usize, Sender) {
        let member = match self.inbox.first() {
            Some(first) if !self.machine.is_mid_task() => &first.member,
            _ => &self.sender.member,
        };
        let read = self.inbox.iter().take_while(|sent| sent.member == *member).count();
        (read, self.sender_after(read))
    }

    /// The last entry of its run.
    pub(crate) fn ended(&self, reason: Reason) -> Entry {
        Entry::Ended { reason, error: self.run.error.clone() }
    }

    fn sender_after(&self, read: usize) -> Sender {
        match self.inbox.iter().take(read).next_back() {
            Some(Sent { member, model, .. }) => {
                Sender { member: member.clone(), model: model.clone() }
            }
            None => self.sender.clone(),
        }
    }

    pub(crate) fn apply(&mut self, timed: Timed) {
        self.apply_and(timed, |_| {});
    }

    /// `note` gets the signals that the machine does.
    pub(crate) fn apply_and(
        &mut self,
        Timed { time, entry }: Timed,
        mut note: impl FnMut(&Signal),
    ) {
        self.updated = time;
        let is_refusal = matches!(entry, Entry::Refused { .. });
        if let Some(signal) = self.absorb(entry) {
            note(&signal);
            self.machine.apply(signal);
        }
        if self.machine.is_mid_task() {
            // What the task's own member says does not queue behind others.
            self.inbox.sort_by_key(|sent| sent.member != self.sender.member);
        }
        if self.machine.has_open_calls() {
            return;
        }
        if !self.calls.is_empty() {
            let results = self.calls.drain(..).filter_map(|open| open.result).map(Part::Result);
            let results = Message::user(results.collect());
            self.push(results.into());
        }
        if self.abandoned > 0 {
            let count = std::mem::take(&mut self.abandoned);
            self.read(count);
            note(&Signal::Shelved(count));
            self.machine.apply(Signal::Shelved(count));
        }
        self.is_refused |= is_refusal;
    }

    /// Keeps an entry's content, and returns what the machine needs to know of it.
    fn absorb(&mut self, entry: Entry) -> Option<Signal> {
        Some(match entry {
            Entry::Message(sent) => {
                let member = sent.member.as_ref().map(|member| member.name().to_owned());
                let interrupts = sent.member == self.sender.member;
                self.attachments
                    .extend(sent.attachments.iter().map(|one| (member.clone(), one.id.clone())));
                self.title.get_or_insert_with(|| sent.text.chars().take(200).collect());
                self.keys.extend(sent.key.clone().map(|key| {
                    (key, sent.fingerprint(sent.attachments.iter().map(|one| &one.id)))
                }));
                self.keys.drain(..self.keys.len().saturating_sub(KEYS));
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
                // An interrupted run stays so, with its open calls.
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
                self.inbox[..read].iter_mut().for_each(|sent| sent.member.clone_from(&member));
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
                    (self.context, self.call_ids, self.spills) = Default::default();
                    self.push(crate::driver::summary_message(&summary).into());
                    kept.into_iter().for_each(|item| self.push(item));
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
                (self.run.reason, self.run.error) = (Some(reason), error);
                Signal::Ended
            }
            Entry::Forked { .. } => {
                (self.usage, self.run, self.attachments) = Default::default();
                self.is_expired = false;
                // Their senders have asked the original, and lend the copy no rights.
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
            open.call = call.unwrap_or_else(|| std::mem::take(&mut open.call));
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
        (self.turn, self.revision) = (turn, revision.or(self.revision));
        self.calls = Vec::from_iter(parts.iter().filter_map(|part| match part {
            Part::Call(call) => Some(OpenCall { call: call.clone(), refusal: None, result: None }),
            _ => None,
        }));
        let is_cut_off = is_cut_off(cut_short.as_deref(), &orders);
        let text = self.calls.is_empty().then(|| text_of(&parts));
        self.run.answered(text, is_unfinished, is_cut_off);
        self.push(Message { role: Role::Assistant, parts }.into());
        (self.unanswered, self.is_refused) = (0, false);
        if is_unfinished && is_cut_off {
            self.push(unanswered::continuation().into());
        }
        (self.run.error, self.run.cut_short) = (None, cut_short);
        let ends_task = orders.is_empty() && !is_unfinished;
        let has_news = self.inbox.iter().any(|sent| ends_task || sent.member == self.sender.member);
        Signal::Answered { read, has_news, calls: orders, is_full, is_unfinished }
    }

    /// The context as it is once a new message joins it.
    pub(crate) fn context_for_new_message(&self) -> Cow<'_, [Item]> {
        let (answered, rest) =
            self.context.split_at(self.context.len().saturating_sub(self.unanswered));
        let is_stale = |item: &Item| *item.message == unanswered::continuation();
        if self.is_refused {
            answered
                .iter()
                .cloned()
                .chain(rest.iter().filter_map(unanswered::after_refusal))
                .collect()
        } else if !self.machine.is_mid_task() && rest.first().is_some_and(is_stale) {
            [answered, &rest[1..]].concat().into()
        } else {
            Cow::Borrowed(&self.context)
        }
    }

    /// The context to summarise. A model would refuse to summarise what it has refused to answer.
    pub(crate) fn context_for_summary(&self) -> Cow<'_, [Item]> {
        if self.is_refused { self.context_for_new_message() } else { Cow::Borrowed(&self.context) }
    }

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
        std::mem::replace(&mut self.inbox, rest).iter().for_each(|sent| self.push(sent.into()));
    }

    fn push(&mut self, item: Item) {
        item.message.parts.iter().for_each(|part| self.index(part));
        self.context.push(item);
        self.unanswered += 1;
    }

    fn index(&mut self, part: &Part) {
        match part {
            Part::Text(text) => {
                self.spills.extend(SpillRef::cited_in(text).map(|spill| spill.to_string()))
            }
            Part::Call(call) => drop(Arc::make_mut(&mut self.call_ids).insert(call.id.clone())),
            Part::Result(result) => result.parts.iter().for_each(|part| self.index(part)),
            _ => {}
        }
    }

    fn spend(&mut self, usage: Usage) {
        self.usage += usage;
        self.run.usage += usage;
    }
}
