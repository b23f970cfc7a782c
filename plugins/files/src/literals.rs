//! Finding any of several literals, sixteen bytes at a time.
//!
//! The regex library does this on x86 and Arm, but goes byte by byte in WebAssembly, which makes
//! `a|b` and `ignore_case` several times slower. This is its method, known as Teddy: each literal
//! is in one of eight buckets, and each half of each of its first bytes has a table of the buckets
//! in which it occurs.

use std::{cell::RefCell, slice};

use regex_automata::{
    Anchored, Input,
    hybrid::dfa::{Cache, DFA},
    nfa::thompson,
};
use regex_syntax::{
    ParserBuilder,
    hir::{Hir, HirKind, literal::Extractor},
};

/// How many of a literal's bytes the tables know.
const START: usize = 3;

#[derive(Default)]
pub(crate) struct Literals {
    /// For each of the first bytes, a table for its low half and one for its high half.
    tables: [[[u8; 16]; 2]; START],
    buckets: [Vec<Vec<u8>>; 8],
    rest: RefCell<Rest>,
}

impl Literals {
    /// Literals of which every match of `pattern` has one, if there are several that are telling.
    pub(crate) fn required_by(pattern: &str, ignore_case: bool) -> Option<Self> {
        let mut parser = ParserBuilder::new();
        let whole = parser.utf8(false).case_insensitive(ignore_case).build().parse(pattern).ok()?;
        let parts = match whole.kind() {
            HirKind::Concat(parts) => parts.as_slice(),
            _ => slice::from_ref(&whole),
        };
        let starts = |from| {
            let rest = Hir::concat(parts[from..].to_vec());
            let found = Extractor::new().extract(&rest);
            (found.min_literal_len() >= Some(START)).then_some((found, rest))
        };
        let (found, rest) =
            (0..parts.len().min(8)).find_map(starts).filter(|(found, _)| found.len() > Some(1))?;

        // An assertion such as `$` means something else in a whole text than in one line.
        let rest = if rest.properties().look_set().is_empty() {
            Rest::Waiting(rest, 0)
        } else {
            Rest::Unknown
        };
        let (mut literals, mut starts) =
            (Self { rest: rest.into(), ..Self::default() }, Vec::new());
        for bytes in found.literals()?.iter().map(|literal| literal.as_bytes()) {
            // The same letters in another case share a bucket, where they add no false alarm.
            let start = bytes[..START].to_ascii_lowercase();
            let known = starts.iter().position(|known| *known == start);
            let bucket = known.unwrap_or(starts.len()) % 8;
            starts.extend(known.is_none().then_some(start));
            for ([low, high], byte) in literals.tables.iter_mut().zip(bytes) {
                low[usize::from(byte & 15)] |= 1 << bucket;
                high[usize::from(byte >> 4)] |= 1 << bucket;
            }
            literals.buckets[bucket].push(bytes.into());
        }
        Some(literals)
    }

    /// Where the first of them starts that may be part of a match.
    pub(crate) fn find(&self, text: &[u8]) -> Option<usize> {
        let mut from = 0;
        while from < text.len() {
            let (at, mut suspects) = self.suspects(text, from);
            while suspects != 0 {
                let start = at + suspects.trailing_zeros() as usize;
                if text
                    .get(start..)
                    .is_some_and(|rest| self.starts(rest) && self.rest.borrow_mut().may_start(rest))
                {
                    return Some(start);
                }
                suspects &= suspects - 1;
            }
            from = at + 16;
        }
        None
    }

    fn starts(&self, text: &[u8]) -> bool {
        let narrow = |buckets, ([low, high], byte): (&[[u8; 16]; 2], &u8)| {
            buckets & low[usize::from(byte & 15)] & high[usize::from(byte >> 4)]
        };
        let buckets: u8 = self.tables.iter().zip(text).fold(u8::MAX, narrow);
        let is_here = |literal: &Vec<u8>| {
            literal.len() <= text.len() && literal.iter().zip(text).all(|(one, other)| one == other)
        };
        buckets != 0
            && (0..8).any(|bucket| {
                buckets >> bucket & 1 == 1 && self.buckets[bucket].iter().any(is_here)
            })
    }

    /// The next sixteen places from `at` that have any where a literal may start, and a bit for each.
    #[cfg(target_feature = "simd128")]
    fn suspects(&self, text: &[u8], mut at: usize) -> (usize, u16) {
        use std::arch::wasm32::*;

        #[expect(unsafe_code, reason = "there is no safe way to load a vector")]
        // SAFETY: the reference is to sixteen bytes, and the load needs no alignment.
        let load = |bytes: &[u8; 16]| unsafe { v128_load(bytes.as_ptr().cast()) };
        let (tables, half) =
            (self.tables.map(|halves| halves.map(|table| load(&table))), u8x16_splat(15));
        let buckets = |window: &[u8], offset: usize| {
            let (bytes, [low, high]) =
                (window[offset..].first_chunk().map_or(half, load), tables[offset]);
            v128_and(
                u8x16_swizzle(low, v128_and(bytes, half)),
                u8x16_swizzle(high, u8x16_shr(bytes, 4)),
            )
        };
        while let Some(window) = text[at..].first_chunk::<{ 15 + START }>() {
            let all =
                v128_and(v128_and(buckets(window, 0), buckets(window, 1)), buckets(window, 2));
            if v128_any_true(all) {
                return (at, u8x16_bitmask(u8x16_ne(all, u8x16_splat(0))));
            }
            at += 16;
        }
        (at, u16::MAX)
    }

    #[cfg(not(target_feature = "simd128"))]
    fn suspects(&self, _: &[u8], at: usize) -> (usize, u16) {
        (at, u16::MAX)
    }
}

/// The pattern from its literals on. It rules most of them out in a few bytes, where the search
/// would go through the whole line, which in a minified file is very long.
#[derive(Default)]
enum Rest {
    #[default]
    Unknown,
    /// With the number of literals met so far. A few are not worth building an automaton for.
    Waiting(Hir, u32),
    Built(Box<(DFA, Cache)>),
}

impl Rest {
    const WORTHWHILE: u32 = 100;
    const LOOK_AHEAD: usize = 200;

    fn may_start(&mut self, text: &[u8]) -> bool {
        match self {
            Self::Unknown => {}
            Self::Waiting(_, met @ ..Self::WORTHWHILE) => *met += 1,
            Self::Waiting(pattern, _) => *self = Self::build(pattern).unwrap_or_default(),
            Self::Built(built) => return Self::dies(built, text) != Some(true),
        }
        true
    }

    fn build(pattern: &Hir) -> Option<Self> {
        let config =
            thompson::Config::new().utf8(false).which_captures(thompson::WhichCaptures::None);
        let nfa = thompson::Compiler::new().configure(config).build_from_hir(pattern).ok()?;
        let dfa = DFA::builder().build_from_nfa(nfa).ok()?;
        let cache = dfa.create_cache();
        Some(Self::Built(Box::new((dfa, cache))))
    }

    fn dies((dfa, cache): &mut (DFA, Cache), text: &[u8]) -> Option<bool> {
        let mut state =
            dfa.start_state_forward(cache, &Input::new(text).anchored(Anchored::Yes)).ok()?;
        for byte in text.iter().take(Self::LOOK_AHEAD) {
            state = dfa.next_state(cache, state, *byte).ok()?;
            if state.is_match() || state.is_dead() {
                break;
            }
        }
        Some(state.is_dead())
    }
}
