//! The builtins that are written in jq.

use std::collections::BTreeSet;

use jaq_core::load::{self, parse::Def};

use super::{
    rewrite::rewrite,
    tree::{Term, walk},
};

/// Each definition starts a line, and uses only those before it.
const SOURCE: &str = include_str!("library.jq");

/// The definitions that `main` needs. Only these are parsed, which keeps the start quick.
pub(super) fn used_by<'a>(main: &mut Term<'a>) -> Vec<Def<&'a str>> {
    let mut called = BTreeSet::new();
    note_calls(main, &mut called);
    let mut used = Vec::new();
    let mut rest = SOURCE;
    while let Some(start) = rest.rfind("\ndef ") {
        let source;
        (rest, source) = rest.split_at(start);
        let name = source["\ndef ".len()..].split(['(', ':']).next().unwrap_or_default();
        if called.contains(name) {
            for mut definition in load::parse(source, |parser| parser.defs()).expect(source) {
                rewrite(&mut definition.body);
                note_calls(&mut definition.body, &mut called);
                used.push(definition);
            }
        }
    }
    used.reverse();
    used
}

fn note_calls<'a>(term: &mut Term<'a>, called: &mut BTreeSet<&'a str>) {
    walk(term, &mut |term| {
        if let Term::Call(name, _) | Term::Str(Some(name), _) = term {
            called.insert(*name);
        }
    });
}
