//! Matches an expression with back-references, by trying every way through its automaton.

use std::{collections::HashSet, ops::Range};

use regex_automata::{
    nfa::thompson::{self, NFA, State},
    util::{
        look::LookMatcher,
        primitives::{NonMaxUsize, StateID},
    },
};

use crate::{Error, Syntax, characters, first_character, translation::Translation};

/// The start and end of each group, in pairs.
type Slots = [Option<NonMaxUsize>];

pub(crate) fn span(slots: &Slots, group: usize) -> Option<Range<usize>> {
    Some((*slots.get(2 * group)?)?.get()..(*slots.get(2 * group + 1)?)?.get())
}

pub(crate) struct Backtracker {
    nfa: NFA,
    /// For each group that is a back-reference, the group that it repeats.
    references: Vec<Option<usize>>,
    /// The groups that some back-reference repeats.
    repeated: Vec<usize>,
    syntax: Syntax,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Thread {
    state: StateID,
    at: usize,
    /// True from the comparison of a back-reference until the end of the group that stands for it.
    in_reference: bool,
}

enum Task {
    Follow(Thread),
    Restore { slot: usize, value: Option<NonMaxUsize> },
}

impl Backtracker {
    pub(crate) fn new(translation: &Translation) -> Result<Self, Error> {
        let syntax = translation.syntax;
        let mut looks = LookMatcher::new();
        looks.set_line_terminator(syntax.multiline.unwrap_or(b'\n'));
        let nfa = thompson::Compiler::new()
            .configure(thompson::Config::new().utf8(false).look_matcher(looks))
            .build_from_hir(&translation.hir)
            .map_err(|_| Error::TooBig)?;
        let references = translation.references.clone();
        let mut repeated: Vec<usize> = references.iter().flatten().copied().collect();
        repeated.sort_unstable();
        repeated.dedup();
        Ok(Self { nfa, references, repeated, syntax })
    }

    /// Whether a match starts at `start`. If so, `best` gets the groups of the longest.
    pub(crate) fn longest_at(&self, text: &[u8], start: usize, best: &mut Slots) -> bool {
        let mut slots = vec![None; best.len()];
        let mut best_end = None;
        // What follows a choice depends only on the thread and on the groups that are repeated.
        let mut tried = HashSet::new();
        let first = Thread { state: self.nfa.start_anchored(), at: start, in_reference: false };
        let mut tasks = vec![Task::Follow(first)];
        while let Some(task) = tasks.pop() {
            let thread = match task {
                Task::Follow(thread) => thread,
                Task::Restore { slot, value } => {
                    slots[slot] = value;
                    continue;
                }
            };
            let follow = |&state| Task::Follow(Thread { state, ..thread });
            let mut is_new = || {
                let groups = self.repeated.iter().filter_map(|group| slots.chunks(2).nth(*group));
                tried.insert((thread, groups.flatten().copied().collect::<Vec<_>>()))
            };
            match self.nfa.state(thread.state) {
                State::Union { alternates } if is_new() => {
                    tasks.extend(alternates.iter().rev().map(follow));
                }
                State::BinaryUnion { alt1, alt2 } if is_new() => {
                    tasks.extend([alt2, alt1].map(follow));
                }
                State::Look { look, next }
                    if self.nfa.look_matcher().matches(*look, text, thread.at) =>
                {
                    tasks.push(follow(next));
                }
                State::Capture { next, group_index, slot, .. } => {
                    let slot = slot.as_usize();
                    let mut next = Thread { state: *next, at: thread.at, in_reference: false };
                    if let Some(group) = self.references[group_index.as_usize()]
                        && !thread.in_reference
                    {
                        let wanted = span(&slots, group).and_then(|range| text.get(range));
                        let rest = &text[thread.at..];
                        let Some(length) = wanted.and_then(|wanted| self.repeats(rest, wanted))
                        else {
                            continue;
                        };
                        next.at += length;
                        next.in_reference = true;
                    }
                    tasks.push(Task::Restore { slot, value: slots[slot] });
                    slots[slot] = NonMaxUsize::new(thread.at);
                    tasks.push(Task::Follow(next));
                }
                State::Match { .. } if best_end < Some(thread.at) => {
                    best_end = Some(thread.at);
                    best.copy_from_slice(&slots);
                    if thread.at == text.len() {
                        break;
                    }
                }
                state if !thread.in_reference => {
                    if let Some(state) = after_byte(state, text, thread.at) {
                        tasks.push(Task::Follow(Thread { state, at: thread.at + 1, ..thread }));
                    }
                }
                _ => {}
            }
        }
        best_end.is_some()
    }

    /// How many bytes at the start of `text` repeat `wanted`, if they do.
    fn repeats(&self, text: &[u8], wanted: &[u8]) -> Option<usize> {
        if !self.syntax.ignore_case {
            return text.starts_with(wanted).then_some(wanted.len());
        }
        let lowercase = |character| str::from_utf8(character).map(str::to_lowercase).ok();
        let mut length = 0;
        for one in characters(wanted, self.syntax.utf8) {
            let other = first_character(&text[length..], self.syntax.utf8);
            if one != other && (lowercase(one).is_none() || lowercase(one) != lowercase(other)) {
                return None;
            }
            length += other.len();
        }
        Some(length)
    }
}

/// The state after the byte at `at`, if `state` takes it.
fn after_byte(state: &State, text: &[u8], at: usize) -> Option<StateID> {
    match state {
        State::ByteRange { trans } => trans.matches(text, at).then_some(trans.next),
        State::Sparse(transitions) => transitions.matches(text, at),
        State::Dense(transitions) => transitions.matches(text, at),
        _ => None,
    }
}
