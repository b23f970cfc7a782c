//! Choosing where the lines of a paragraph end. Each choice has a cost, and the cheapest layout
//! wins. The weights are those with which the lines come out as in coreutils 9.1.

const PER_LINE: i64 = 4900;
/// For the square of a line's distance from the goal.
const OFF_GOAL: i64 = 100;
/// For the square of the difference between the lengths of two neighbours.
const UNEVEN: i64 = 50;
const AFTER_SENTENCE: i64 = -2500;
const AFTER_ABBREVIATION: i64 = 360_000;
const AT_PUNCTUATION: i64 = -1600;
/// These two count for less if the word that is left alone is long.
const AFTER_FIRST_WORD: i64 = 40_000;
const BEFORE_LAST_WORD: i64 = 22_500;

pub(super) struct Word {
    pub(super) text: Vec<u8>,
    /// The columns between it and the next word.
    pub(super) gap: usize,
    pub(super) ends_sentence: bool,
}

pub(super) struct Shape {
    pub(super) first_indent: usize,
    pub(super) indent: usize,
    pub(super) goal: usize,
    pub(super) width: usize,
}

/// The best layout of the words from some word on.
#[derive(Clone, Copy)]
struct Layout {
    cost: i64,
    /// The end and the length of its first line.
    end: usize,
    length: i64,
}

/// Whether a word ends as a sentence does.
pub(super) fn has_period(word: &[u8]) -> bool {
    word.iter().rfind(|byte| !b")]'\"".contains(byte)).is_some_and(|byte| b".?!".contains(byte))
}

pub(super) fn lines<'a>(words: &'a [Word], shape: &Shape) -> Vec<&'a [Word]> {
    let count = words.len();
    let mut best = vec![Layout { cost: 0, end: count, length: 0 }; count + 1];
    for start in (0..count).rev() {
        let mut length = if start == 0 { shape.first_indent } else { shape.indent };
        best[start].cost = i64::MAX;
        for end in start + 1..=count {
            length += words[end - 1].text.len();
            if length >= shape.width && end > start + 1 {
                break;
            }
            let mut layout = Layout { cost: best[end].cost, end, length: length as i64 };
            // The last line may be as short as it likes.
            if end < count {
                layout.cost +=
                    break_cost(words, end) + OFF_GOAL * (shape.goal as i64 - layout.length).pow(2);
            }
            if best[end].end < count {
                layout.cost += UNEVEN * (layout.length - best[end].length).pow(2);
            }
            if layout.cost < best[start].cost {
                best[start] = layout;
            }
            length += words[end - 1].gap;
        }
    }
    let mut lines = Vec::new();
    let mut start = 0;
    while start < count {
        lines.push(&words[start..best[start].end]);
        start = best[start].end;
    }
    lines
}

/// The cost of starting a line with the word `at`.
fn break_cost(words: &[Word], at: usize) -> i64 {
    let alone = |weight: i64, word: &Word| weight / (word.text.len() as i64 + 2);
    let after = match &words[..at] {
        [.., last] if last.ends_sentence => AFTER_SENTENCE,
        [.., last] if has_period(&last.text) => AFTER_ABBREVIATION,
        [.., last] if last.text.last().is_some_and(u8::is_ascii_punctuation) => AT_PUNCTUATION,
        [.., previous, last] if previous.ends_sentence => alone(AFTER_FIRST_WORD, last),
        _ => 0,
    };
    let before = match &words[at] {
        next if b"(['`\"".contains(&next.text[0]) => AT_PUNCTUATION,
        next if next.ends_sentence || at + 1 == words.len() => alone(BEFORE_LAST_WORD, next),
        _ => 0,
    };
    PER_LINE + after + before
}
