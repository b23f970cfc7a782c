//! `match`, `sub`, `gsub` and `gensub`.

use std::ops::Range;

use toolcell_command::{Result, warn};

use super::Machine;
use crate::{
    compile::{Place, Special},
    locale,
    pattern::Matcher,
    text::{Text, append_short},
    value::{Array, Value},
};

impl Machine<'_> {
    /// The matcher for a regular expression, or for a string that is used as one.
    #[inline]
    pub(super) fn matcher(&mut self, pattern: &Value) -> Result<Matcher> {
        let ignore_case = self.settings.ignore_case;
        if let Value::Regex(pattern) = pattern {
            return pattern.matcher(ignore_case).cloned();
        }
        let source = pattern.bytes(&self.settings.conversion_format);
        self.patterns.get(&source)?.matcher(ignore_case).cloned()
    }

    pub(super) fn find_match(
        &mut self,
        [text, pattern, array]: [Option<Value>; 3],
    ) -> Result<Value> {
        let text = self.text(&text.unwrap_or_default());
        let matcher = self.matcher(&pattern.unwrap_or_default())?;
        let found = match array {
            Some(Value::Array(array)) => {
                let groups = matcher.groups(&text, 0);
                self.fill_groups(&array, &text, &groups);
                groups.into_iter().next().flatten()
            }
            _ => matcher.find_all(&text).next(),
        };
        let missing = [Value::Number(0.0), Value::Number(-1.0)];
        let [start, length] = found.map_or(missing, |found| start_and_length(&text, found));
        self.set(Special::Rstart, start.clone());
        self.set(Special::Rlength, length);
        Ok(start)
    }

    fn fill_groups(&self, array: &Array, text: &Text, groups: &[Option<Range<usize>>]) {
        array.clear();
        let separator = self.text(self.get(Special::Subsep));
        for (number, group) in groups.iter().enumerate() {
            let Some(group) = group else { continue };
            array.insert(number, Value::Input(text.slice(group.clone())));
            let prefix = [itoa::Buffer::new().format(number).as_bytes(), &separator].concat();
            let measures = start_and_length(text, group.clone());
            for (name, value) in ["start", "length"].into_iter().zip(measures) {
                array.insert(Text::from([&prefix, name.as_bytes()].concat()), value);
            }
        }
    }

    /// `sub`, or `gsub` if it `is_global`.
    pub(super) fn substitute(&mut self, place: Place, is_global: bool) -> Result<()> {
        let replacement = self.pop_beneath(place);
        let replacement = self.text(&replacement);
        let pattern = self.pop_beneath(place);
        let matcher = self.matcher(&pattern)?;
        self.duplicate_operands(place);
        let text = self.load(place)?;
        let text = self.text(&text);

        let matches = matcher.find_all(&text).take(if is_global { usize::MAX } else { 1 });
        let (count, changed) =
            replace(&text, matches, |found, out| expand_for_sub(&replacement, &text[found], out));
        if count == 0 {
            self.touch(place)?;
        } else {
            self.assign(place, changed.into())?;
        }
        self.stack.push(count.into());
        Ok(())
    }

    pub(super) fn gensub(&mut self, arguments: [Option<Value>; 4]) -> Result<Value> {
        let [pattern, replacement, which, text] = arguments;
        let matcher = self.matcher(&pattern.unwrap_or_default())?;
        let replacement = self.text(&replacement.unwrap_or_default());
        let text = match text {
            Some(text) => self.text(&text),
            None => self.record.text(&self.settings.conversion_format).clone(),
        };
        let which = which.unwrap_or_default();
        let (skipped, wanted) = match (&*self.text(&which), which.number() as usize) {
            ([b'g' | b'G', ..], _) => (0, usize::MAX),
            (_, 0) => {
                warn("warning: gensub: the third argument is treated as 1");
                (0, 1)
            }
            (_, number) => (number - 1, 1),
        };

        let uses_groups = replacement.contains(&b'\\');
        let matches = matcher.find_all(&text).skip(skipped).take(wanted);
        let (count, changed) = replace(&text, matches, |found, out| {
            let groups =
                if uses_groups { &matcher.groups(&text, found.start)[..] } else { &[Some(found)] };
            expand_for_gensub(&replacement, &text, groups, out);
        });
        Ok(if count == 0 { Value::String(text) } else { changed.into() })
    }
}

fn start_and_length(text: &[u8], span: Range<usize>) -> [Value; 2] {
    [(locale::count(&text[..span.start]) + 1).into(), locale::count(&text[span]).into()]
}

/// Returns the number of matches and, unless that is 0, the text with `expand` in place of each.
fn replace(
    text: &[u8],
    matches: impl Iterator<Item = Range<usize>>,
    expand: impl Fn(Range<usize>, &mut Vec<u8>),
) -> (usize, Vec<u8>) {
    let mut out = Vec::new();
    let mut count = 0;
    let mut copied = 0;
    for found in matches {
        out.reserve(text.len() - copied);
        append_short(&mut out, &text[copied..found.start]);
        copied = found.end;
        count += 1;
        expand(found, &mut out);
    }
    if count > 0 {
        out.extend_from_slice(&text[copied..]);
    }
    (count, out)
}

/// Follows gawk's rules, in which most backslashes stand for themselves.
fn expand_for_sub(mut replacement: &[u8], matched: &[u8], out: &mut Vec<u8>) {
    loop {
        let (piece, length): (&[u8], usize) = match replacement {
            [] => return,
            [b'\\', b'\\', b'\\', b'&', ..] => (br"\&", 4),
            [b'\\', b'\\', b'\\', b'\\', ..] => (br"\\", 4),
            [b'\\', b'\\', b'&', ..] => (br"\", 2),
            [b'\\', b'&', ..] => (b"&", 2),
            [b'&', ..] => (matched, 1),
            _ => (&replacement[..1], 1),
        };
        append_short(out, piece);
        replacement = &replacement[length..];
    }
}

fn expand_for_gensub(
    mut replacement: &[u8],
    text: &[u8],
    groups: &[Option<Range<usize>>],
    out: &mut Vec<u8>,
) {
    let group =
        |number: u8| &text[groups.get(usize::from(number)).cloned().flatten().unwrap_or(0..0)];
    loop {
        let (piece, length) = match replacement {
            [] => return,
            [b'\\', digit @ b'0'..=b'9', ..] => (group(digit - b'0'), 2),
            [b'\\', _, ..] => (&replacement[1..2], 2),
            [b'&', ..] => (group(0), 1),
            _ => (&replacement[..1], 1),
        };
        append_short(out, piece);
        replacement = &replacement[length..];
    }
}
