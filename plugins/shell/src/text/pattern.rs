//! The patterns of `case`, `[[ ]]`, `${name#pattern}` and file names.
//!
//! Matching follows every position that the pattern can have reached at once, so it never
//! backtracks.

use std::ops::Range;

use super::{
    Bytes, Case, Encoding,
    bracket::{Bracket, Dialect},
};

/// Groups that are nested more deeply are taken literally.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub extglob: bool,
    pub ignores_case: bool,
    pub encoding: Encoding,
}

enum Node {
    Character(u32),
    AnyCharacter,
    AnyString,
    Bracket(Bracket),
    /// One of `?*+@!`, and the alternatives in its parentheses.
    Group(u8, Vec<Vec<Node>>),
}

pub(crate) struct Pattern {
    nodes: Vec<Node>,
    settings: Settings,
}

impl Pattern {
    pub(crate) fn new(text: &[u8], settings: Settings) -> Self {
        Self { nodes: parse(text, settings, 0), settings }
    }

    /// True if it matches only one string.
    pub(crate) fn is_literal(&self) -> bool {
        self.nodes.iter().all(|node| matches!(node, Node::Character(_)))
    }

    /// True if it spells out a leading dot, as it must to match a hidden file.
    pub(crate) fn starts_with_dot(&self) -> bool {
        starts_with_dot(&self.nodes)
    }

    pub(crate) fn matches(&self, text: &[u8]) -> bool {
        self.ends(text, 0).last() == Some(&text.len())
    }

    /// The end of each match that begins at `start`, in rising order.
    pub(crate) fn ends(&self, text: &[u8], start: usize) -> Vec<usize> {
        if let Some(first @ (Node::Character(_) | Node::Bracket(_))) = self.nodes.first()
            && self.step(first, text, start).is_none()
        {
            return Vec::new();
        }
        self.advance(&self.nodes, text, vec![start])
    }

    /// The start of the longest or shortest match that ends where `text` does.
    pub(crate) fn suffix(&self, text: &[u8], is_longest: bool) -> Option<usize> {
        let mut starts = self.boundaries(text, 0);
        if !is_longest {
            starts.reverse();
        }
        starts.into_iter().find(|start| self.ends(text, *start).last() == Some(&text.len()))
    }

    /// The longest of the first matches at or after `start`.
    pub(crate) fn find(&self, text: &[u8], mut start: usize) -> Option<Range<usize>> {
        loop {
            if let Some(end) = self.ends(text, start).last() {
                return Some(start..*end);
            }
            if matches!(self.nodes.first(), Some(Node::AnyString)) {
                return None;
            }
            start = self.step(&Node::AnyCharacter, text, start)?;
        }
    }

    fn boundaries(&self, text: &[u8], start: usize) -> Vec<usize> {
        if text[start..].is_ascii() {
            return (start..text.len() + 1).collect();
        }
        std::iter::successors(Some(start), |at| self.step(&Node::AnyCharacter, text, *at)).collect()
    }

    /// Matches one character.
    fn step(&self, node: &Node, text: &[u8], at: usize) -> Option<usize> {
        text.get(at)?;
        let Settings { ignores_case, encoding, .. } = self.settings;
        let (code, length) = encoding.decode(&text[at..]);
        let is_match = match node {
            Node::Character(wanted) => {
                code == *wanted || (ignores_case && Case::Toggle.apply(code) == *wanted)
            }
            Node::Bracket(bracket) => bracket.contains(code, ignores_case),
            _ => true,
        };
        is_match.then_some(at + length)
    }

    fn advance(&self, nodes: &[Node], text: &[u8], mut positions: Vec<usize>) -> Vec<usize> {
        for node in nodes {
            let Some(&first) = positions.first() else { break };
            match node {
                Node::AnyString => positions = self.boundaries(text, first),
                Node::Group(kind, choices) => {
                    positions = self.advance_group(*kind, choices, text, positions);
                }
                _ => positions
                    .retain_mut(|at| self.step(node, text, *at).map(|next| *at = next).is_some()),
            }
        }
        positions
    }

    fn advance_group(
        &self,
        kind: u8,
        choices: &[Vec<Node>],
        text: &[u8],
        starts: Vec<usize>,
    ) -> Vec<usize> {
        let once = |starts: &[usize]| -> Vec<usize> {
            let ends = choices.iter().flat_map(|nodes| self.advance(nodes, text, starts.to_vec()));
            sorted(ends.collect())
        };
        let mut ends = if matches!(kind, b'?' | b'*') { starts.clone() } else { Vec::new() };
        match kind {
            b'!' => {
                for start in starts {
                    let excluded = once(&[start]);
                    let all = self.boundaries(text, start).into_iter();
                    ends.extend(all.filter(|end| excluded.binary_search(end).is_err()));
                    ends = sorted(ends);
                }
            }
            b'*' | b'+' => {
                let mut frontier = starts;
                while !frontier.is_empty() {
                    frontier = once(&frontier);
                    frontier.retain(|end| {
                        ends.binary_search(end).map_err(|at| ends.insert(at, *end)).is_err()
                    });
                }
            }
            _ => ends.extend(once(&starts)),
        }
        sorted(ends)
    }
}

fn sorted(mut positions: Vec<usize>) -> Vec<usize> {
    positions.sort_unstable();
    positions.dedup();
    positions
}

fn starts_with_dot(nodes: &[Node]) -> bool {
    match nodes {
        [Node::Character(code), ..] => *code == u32::from(b'.'),
        [Node::Group(kind, choices), rest @ ..] if *kind != b'!' => {
            choices.iter().any(|nodes| starts_with_dot(nodes))
                || (matches!(kind, b'?' | b'*') && starts_with_dot(rest))
        }
        _ => false,
    }
}

fn parse(mut text: &[u8], settings: Settings, depth: usize) -> Vec<Node> {
    let mut nodes = Vec::with_capacity(text.len());
    while let [first, rest @ ..] = text {
        let may_be_group = settings.extglob && b"?*+@!".contains(first) && depth < MAX_DEPTH;
        let (node, length) = if may_be_group && let Some((choices, length)) = split_group(rest) {
            let choices = choices.iter().map(|choice| parse(choice, settings, depth + 1));
            (Node::Group(*first, choices.collect()), 1 + length)
        } else if *first == b'['
            && let Some((set, length)) = Bracket::parse(rest, Dialect::Pattern, settings.encoding)
        {
            (Node::Bracket(set), 1 + length)
        } else if *first == b'*' {
            (Node::AnyString, 1)
        } else if *first == b'?' {
            (Node::AnyCharacter, 1)
        } else {
            let escape = usize::from(*first == b'\\' && !rest.is_empty());
            let (code, length) = settings.encoding.decode(&text[escape..]);
            (Node::Character(code), escape + length)
        };
        nodes.push(node);
        text = &text[length..];
    }
    nodes
}

/// Divides the `(a|b)` with which `text` starts. Returns its length too.
fn split_group(text: &[u8]) -> Option<(Vec<&[u8]>, usize)> {
    text.strip_prefix(b"(")?;
    let mut choices = Vec::new();
    let mut depth = 0;
    let mut start = 1;
    let mut at = 1;
    loop {
        match *text.get(at)? {
            b'\\' => at += 1,
            b'[' => {
                let set = Bracket::parse(&text[at + 1..], Dialect::Pattern, Encoding::SingleByte);
                at += set.map_or(0, |(_, length)| length);
            }
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            end @ (b'|' | b')') if depth == 0 => {
                choices.push(&text[start..at]);
                start = at + 1;
                if end == b')' {
                    return Some((choices, start));
                }
            }
            _ => {}
        }
        at += 1;
    }
}

/// Appends `text` to a pattern so that it matches only itself.
pub(crate) fn push_escaped(pattern: &mut Bytes, text: &[u8]) {
    for byte in text {
        if b"\\*?[]()|!@+^-".contains(byte) {
            pattern.push(b'\\');
        }
        pattern.push(*byte);
    }
}

pub(crate) fn unescape(pattern: &[u8]) -> Bytes {
    let mut text = Bytes::with_capacity(pattern.len());
    let mut bytes = pattern.iter();
    while let Some(byte) = bytes.next() {
        text.push(*if *byte == b'\\' { bytes.next().unwrap_or(byte) } else { byte });
    }
    text
}
