//! Finding any of several literals, with vector instructions.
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

/// How many places are tried in one step.
const STEP: usize = 64;

#[derive(Default)]
pub(crate) struct Literals {
    /// For each of the first bytes, a table for its low half and one for its high half.
    tables: [[[u8; 16]; 2]; START],
    buckets: [Vec<Vec<u8>>; 8],
    are_ascii: bool,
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
        literals.are_ascii = literals.buckets.iter().flatten().all(|literal| literal.is_ascii());
        Some(literals)
    }

    /// Whether nothing in `bytes` can match, whatever their stray bytes stand for.
    pub(crate) fn rule_out(&self, bytes: &[u8]) -> bool {
        self.are_ascii && self.find(bytes).is_none()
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
            from = at + STEP;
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

    /// The next step from `at` that has places where a literal may start, and a bit for each place.
    /// It is a function of its own so that its tables stay in registers.
    #[cfg(target_feature = "simd128")]
    #[target_feature(enable = "relaxed-simd")]
    #[inline(never)]
    fn suspects(&self, text: &[u8], mut at: usize) -> (usize, u64) {
        use std::arch::wasm32::*;

        #[expect(unsafe_code, reason = "there is no safe way to load a vector")]
        // SAFETY: the reference is to sixteen bytes, and the load needs no alignment.
        let load = |bytes: &[u8; 16]| unsafe { v128_load(bytes.as_ptr().cast()) };
        let tables = self.tables.map(|halves| halves.map(|table| load(&table)));
        // No index is over 15, so the relaxed swizzle gives the same on every processor.
        let buckets = |bytes: &[u8; 16]| {
            let (low, high) = (v128_and(load(bytes), u8x16_splat(15)), u8x16_shr(load(bytes), 4));
            let of = |[lows, highs]: [v128; 2]| {
                v128_and(u8x16_relaxed_swizzle(lows, low), u8x16_relaxed_swizzle(highs, high))
            };
            [of(tables[0]), of(tables[1]), of(tables[2])]
        };
        let starts = |[first, second, third]: [v128; START], next: [v128; START]| {
            let second = u8x16_shuffle::<1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16>(
                second, next[1],
            );
            let third = u8x16_shuffle::<2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17>(
                third, next[2],
            );
            v128_and(first, v128_and(second, third))
        };
        let bits = |found| u64::from(!u8x16_bitmask(u8x16_eq(found, u8x16_splat(0))));
        let mut padded = [0; STEP + 16];
        loop {
            let rest = &text[at..];
            let window = rest.first_chunk().unwrap_or_else(|| {
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            });
            let [a, b, c, d, e] = window.as_chunks().0 else { unreachable!() };
            let (a, b, c, d, e) = (buckets(a), buckets(b), buckets(c), buckets(d), buckets(e));
            let (a, b, c, d) = (starts(a, b), starts(b, c), starts(c, d), starts(d, e));
            if rest.len() < STEP + 16 || v128_any_true(v128_or(v128_or(a, b), v128_or(c, d))) {
                return (at, bits(a) | bits(b) << 16 | bits(c) << 32 | bits(d) << 48);
            }
            at += STEP;
        }
    }

    #[cfg(not(target_feature = "simd128"))]
    fn suspects(&self, _: &[u8], at: usize) -> (usize, u64) {
        (at, u64::MAX)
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
        for byte in text.iter().take(Self::LOOK_AHEAD).take_while(|byte| byte.is_ascii()) {
            state = dfa.next_state(cache, state, *byte).ok()?;
            if state.is_match() || state.is_dead() {
                break;
            }
        }
        Some(state.is_dead())
    }
}
